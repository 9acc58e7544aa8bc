// The append-only file on the simulated disk, while it is compacted or someone meddles with it.
#include <gmock/gmock.h>

#include "tests/resp/harness.hpp"
#include "tests/resp/simulated.hpp"
#include "tests/support/programs.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;
using sim::Client;
using sim::Fault;
using sim::Simulation;

const std::string path = "appendonly.aof";
const std::string draft = path + ".compacting";
const std::string started = "+Background append only file rewriting started\r\n";
const ServerOptions a_key_a_slice{.append_only_file = path, .compaction = {.slice_bytes = 1}};

const Store& store_of(const sim::Process& server) { return server.program<Server>()->store(); }

Dump dump_of_file(Simulation& sim, const std::string& name = path) {
  Harness loaded;
  loaded.load(sim.kernel().disk().at(name).bytes);
  return dump_of(loaded.store);
}

// ---- Power cuts ---------------------------------------------------------------------------------

// Writes of every kind, each with its reply, and the data before the first and after each.
struct History {
  History() {
    const std::string many = "MSET a 1 b 2 c 3 d 4 e 5 f 6 g 7 h 8 i 9 j 10 k 11 l 12\n";
    add(many);
    add("MULTI\nSELECT 2\n" + many + "SELECT 0\nEXEC\n");
    for (const char* key : {"a", "b", "c"}) {
      for (std::string step :
           {"INCR @\n", "APPEND @ 0\n", "PEXPIREAT @ 9000000000000\n",
            "MULTI\nDECR @\nSELECT 2\nINCR @\nSELECT 0\nEXEC\n", "DEL @ l\n", "APPEND @ 7\n"}) {
        std::ranges::replace(step, '@', *key);
        add(step);
      }
    }
    add("FLUSHDB\n");
    add("INCR a\n");
  }

  void add(const std::string& request) {
    steps.emplace_back(request, model.say(request));
    states.push_back(dump_of(model.store));
  }

  Harness model;
  std::vector<std::pair<std::string, std::string>> steps;
  std::vector<Dump> states{Dump{}};
};

struct Seen {
  int restarts = 0;
  std::uint64_t compactions = 0;
};

// One client writes until it is cut off, while another asks for one compaction after another. In
// the end the power fails once more, and what is left must be what was acknowledged.
sim::Test writing_while_compacting(Seen& seen) {
  static const History history;
  return [&seen](Simulation& sim) {
    sim::Process& server = sim.start<Server>("server", a_key_a_slice);
    std::size_t acknowledged = 0;
    Client& writer = sim.client("writer").connect(port);
    Client& asker = sim.client("asker").connect(port);
    for (const auto& [request, reply] : history.steps) {
      writer.send(request).expect(reply).then([&](Client&) { ++acknowledged; }).sleep(20us);
      asker.sleep(20us).send("BGREWRITEAOF\n").receive_until("\r\n");
    }
    sim.run_clients();
    sim.run_for(1ms);
    sim.stop_faults();
    sim.run_for(3s);
    seen.restarts += server.restarts();
    seen.compactions += store_of(server).status.compactions;
    server.crash();
    sim.run_for(3s);
    const auto allowed = std::span{history.states}.subspan(acknowledged);
    const Dump kept = dump_of(store_of(server));
    sim.check(kept == allowed[0] || (allowed.size() > 1 && kept == allowed[1]),
              "no acknowledged write is lost");
    sim.check(!sim.kernel().disk().contains(draft), "no draft is left");
    sim.run();
  };
}

// With an odd number of unsynced bytes, a rename reaches the disk before its folder is synced.
TEST(Compaction, APowerCutAtAnySystemCallLosesNothingAcknowledged) {
  int crashes = 0;
  for (const std::uint64_t unsynced_bytes_kept : {0U, 1U, 45U}) {
    for (std::uint64_t call = 1;; ++call, ++crashes) {
      Seen seen;
      const auto faults =
          sim::Injector::from_schedule({1, {{Fault::crash, "server", call, unsynced_bytes_kept}}});
      const auto failure = Simulation::once(writing_while_compacting(seen), faults).failure;
      ASSERT_FALSE(failure) << failure->message << ", at call " << call;
      if (seen.restarts > 0) continue;
      EXPECT_GE(seen.compactions, 2);
      break;  // the run has fewer calls than this
    }
  }
  std::cout << crashes << " power cuts\n";
  EXPECT_GT(crashes, 900);
}

TEST(Compaction, NoAcknowledgedWriteIsLostUnderAnyFaults) {
  Seen seen;
  expect_to_pass(writing_while_compacting(seen), Fault::all, 300);
  EXPECT_GT(seen.restarts, 50);
  EXPECT_GT(seen.compactions, 100);
}

// ---- When, and how much at a time ---------------------------------------------------------------

TEST(Compaction, ComesByItselfInSlicesAndOnlyWhenItSavesEnough) {
  expect_to_pass([](Simulation& sim) {
    const sim::Process& server = sim.start<Server>(
        "server", ServerOptions{.append_only_file = path,
                                .compaction = {.min_bytes = 2'000, .slice_bytes = 500}});
    auto& disk = sim.kernel().disk();
    sim.always("a slice is bounded", [&, before = std::size_t{0}]() mutable {
      const std::size_t size = disk.contains(draft) ? disk.at(draft).bytes.size() : 0;
      return size < std::exchange(before, size) + 1'500;
    });
    Client& client = sim.client().connect(port);
    const auto set_all = [&] {
      for (int key = 0; key < 100; ++key) {
        client.send("SET " + std::to_string(key) + " " + std::string(100, 'v') + "\n")
            .expect("+OK\r\n");
      }
      sim.run_clients();
    };
    set_all();
    const std::size_t needed = disk.at(path).bytes.size();
    sim.check(store_of(server).status.compactions == 0, "a file of live keys is left alone");
    sim.always("the file follows the data",
               [&] { return disk.at(path).bytes.size() < 3 * needed; });
    for (int round = 0; round < 5; ++round) set_all();
    sim.run_for(1s);
    sim.check(dump_of_file(sim) == dump_of(store_of(server)), "it holds the data");
    sim.run();
  });
}

TEST(Compaction, OneThatFailsIsReportedAndLosesNothing) {
  expect_to_pass([](Simulation& sim) {
    std::string log;
    ServerOptions options = a_key_a_slice;
    options.log = [&](std::string_view line) { log += line; };
    // The listener, the file and one client leave no descriptor for the draft.
    const sim::Process& server =
        sim.start<Server>(sim::ProcessOptions{.descriptor_limit = 6}, options);
    Client& client =
        sim.client().connect(port).send("INCR n\nBGREWRITEAOF\n").expect(":1\r\n" + started);
    client.send("INCR n\n").expect(":2\r\n");
    sim.run_clients();
    EXPECT_THAT(log, testing::HasSubstr("Gave up compacting"));
    EXPECT_TRUE(store_of(server).status.compaction_failed);
    EXPECT_EQ(dump_of_file(sim), dump_of(store_of(server)));
    sim.run();
  });
}

TEST(Compaction, IsRefusedWithoutAFileOrDuringAnother) {
  Harness server;
  EXPECT_THAT(server.say("BGREWRITEAOF\n"), testing::HasSubstr("--appendonly yes"));
  server.store.journal.enable();
  EXPECT_EQ(server.say("BGREWRITEAOF\nBGREWRITEAOF\n"),
            started + "-ERR Background append only file rewriting already in progress\r\n");
}

// ---- Files of release 1.0 -----------------------------------------------------------------------

TEST(Compaction, AFileOfRelease1OpensWholeAndStaysWhole) {
  const Expiry late = UnixTime{9'000'000'000'000ms};
  const Dump stored{{"0 a", {"41", {}}},         {"0 empty", {"", {}}},
                    {"0 lasting", {"vw", late}}, {"0 k\0\r\n"s, {"\xff\r\n", {}}},
                    {"3 d", {"1", *late + 1ms}}, {"15 b", {"2", {}}}};
  expect_to_pass([&](Simulation& sim) {
    const std::string old =
        test::contents_of(test::source_folder / "tests/project/release_1_0/stored/appendonly.aof");
    sim.kernel().disk()[path] = {old, old.size()};
    const sim::Process& server = sim.start<Server>("server", a_key_a_slice);
    EXPECT_EQ(dump_of(store_of(server)), stored);
    EXPECT_EQ(sim.kernel().disk().at(path).bytes, old);
    sim.client().connect(port).send("BGREWRITEAOF\n").expect(started).sleep(1s);
    sim.run();
    EXPECT_LT(sim.kernel().disk().at(path).bytes.size(), old.size());
    EXPECT_EQ(dump_of_file(sim), stored);
  });
}

// ---- Meddling -----------------------------------------------------------------------------------

void start_compacting(Simulation& sim, Client& client, bool compacts) {
  client.send("MSET a 1 b 2 c 3 d 4 e 5 f 6 g 7 h 8\n").expect("+OK\r\n");
  if (compacts) client.send("BGREWRITEAOF\n").expect(started);
  sim.run_clients();
  ASSERT_EQ(sim.kernel().disk().contains(draft), compacts);
}

TEST(Meddling, AFileThatIsRemovedIsWrittenAgainBeforeTheNextReply) {
  for (const bool compacts : {false, true}) {
    expect_to_pass([&](Simulation& sim) {
      sim::Process& server = sim.start<Server>("server", a_key_a_slice);
      Client& client = sim.client().connect(port);
      start_compacting(sim, client, compacts);
      sim.kernel().unlink(path).or_throw("unlink");
      sim.kernel().sync_directory(".").or_throw("sync");
      client.send("INCR a\n").expect(":2\r\n").then([&](Client&) { server.crash(); });
      client.connect(port).send("INCR a\nDBSIZE\n").expect(":3\r\n:8\r\n");
      sim.run_clients();
      sim.check(!client.lost() && client.reply().ends_with(":8\r\n"), "the keys are there");
      sim.run();
    });
  }
}

// With no write to acknowledge, it is a timer or the end of a compaction that notices.
TEST(Meddling, WhatTakesItsPlaceIsLeftAloneAndTheDataIsSavedBesideIt) {
  for (int variant = 0; variant < 8; ++variant) {
    SCOPED_TRACE(variant);
    const bool compacts = (variant & 1) != 0;
    const bool writes = (variant & 2) != 0;
    const bool is_overwritten = (variant & 4) != 0;
    const auto test = [&](Simulation& sim) {
      sim.start<Server>("server", a_key_a_slice);
      Client& client = sim.client().connect(port);
      start_compacting(sim, client, compacts);
      auto& disk = sim.kernel().disk();
      disk[is_overwritten ? path : "backup"].bytes = file_header;
      if (!is_overwritten) sim.kernel().rename("backup", path).or_throw("rename");
      if (writes) client.send("SET a 1\n");
      try {
        sim.run_for(1s);
      } catch (const sim::Abandoned&) {
        EXPECT_EQ(client.received().find("+OK", 1), std::string::npos);
        EXPECT_EQ(disk.at(path).bytes, file_header);
        EXPECT_EQ(dump_of_file(sim, path + ".rescued-1").size(), 8);
        throw;
      }
    };
    const auto failure = Simulation::once(test, sim::Injector::from_schedule({})).failure;
    ASSERT_TRUE(failure);
    EXPECT_THAT(failure->message, testing::HasSubstr("was replaced or changed"));
  }
}

}  // namespace
}  // namespace ae::resp
