// The whole server, on the simulated kernel.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "conformance/resp/replies.hpp"
#include "tests/resp/peer.hpp"
#include "tests/resp/simulated.hpp"
#include "tests/support/programs.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;
using sim::Client;
using sim::Fault;
using sim::Simulation;
using test::repeated;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string large(3'000, 'v');
const std::string set_large = "SET large " + large + "\n";
const std::string large_reply = "$3000\r\n" + large + "\r\n";

std::size_t clients_of(const sim::Process& server) {
  return server.program<Server>()->store().status.clients;
}

// ---- Replies recorded from real servers ---------------------------------------------------------

// Each character stands for one byte.
std::string bytes_of(const nlohmann::json& text) {
  std::string bytes;
  for (const char unit : text.get<std::string>()) {
    if ((unit & 0xc0) == 0x80) {
      bytes.back() = static_cast<char>(bytes.back() << 6 | (unit & 0x3f));
    } else {
      bytes += static_cast<char>((unit & 0x80) != 0 ? unit & 0x03 : unit);
    }
  }
  return bytes;
}

std::vector<nlohmann::json> cases_in(const char* name) {
  std::vector<nlohmann::json> cases;
  std::ifstream file{test::source_folder / name};
  for (std::string line; std::getline(file, line);) cases.push_back(nlohmann::json::parse(line));
  return cases;
}

void expect_answer(const nlohmann::json& recorded, const nlohmann::json& answer) {
  const std::string request = bytes_of(recorded["send"]);
  const std::string reply = bytes_of(answer["reply"]);
  for (const std::size_t piece_size : {request.size(), std::size_t{1}}) {
    SCOPED_TRACE(recorded["name"].dump() + " in pieces of " + std::to_string(piece_size));
    expect_to_pass([&](Simulation& sim) {
      const sim::Process& server = sim.start<Server>("server", ServerOptions{});
      Client& client = sim.client().connect(port);
      for (std::size_t at = 0; at < request.size(); at += piece_size) {
        client.send(request.substr(at, piece_size)).sleep(100us);
      }
      client.expect(reply);
      if (answer["closed"] == false) {
        client.sleep(4s).then(
            [&](Client&) { sim.check(clients_of(server) == 1, "it stays open"); });
        client.shut_down();
      }
      client.expect_end();
      sim.run();
    });
  }
}

TEST(Recorded, AnswersAsEveryServerDoes) {
  const auto cases = cases_in("conformance/resp/cases.jsonl");
  EXPECT_EQ(cases.size(), 146);
  for (const auto& recorded : cases) expect_answer(recorded, recorded);
}

TEST(Recorded, AnswersAsRedis7DoesUnlessThatIsUnsafe) {
  const auto cases = cases_in("tests/resp/cases/disagree.jsonl");
  EXPECT_EQ(cases.size(), 21);
  for (const auto& recorded : cases) {
    const std::string name = recorded["name"];
    if (name.starts_with("cmd-hello")) continue;  // its reply holds the client's id
    const auto& valkey = recorded["results"]["valkey-9.1.0"];
    const bool unsafe = name.starts_with("multibulk") && valkey["closed"] == true;
    expect_answer(recorded, unsafe ? valkey : recorded["results"]["redis-7.0.15"]);
  }
}

// ---- Connections --------------------------------------------------------------------------------

constexpr Fault harmless = Fault::all - Fault::disruptions - Fault::clock_steps;

TEST(Server, AHalfClosedClientGetsEveryReplyInOrder) {
  expect_to_pass(
      [](Simulation& sim) {
        sim.start<Server>("server", ServerOptions{.limits = {.pause_above = 4'000}});
        Client& client = sim.client().connect(port);
        client.send_without_reading(set_large + repeated("GET large\nINCR n\n", 5)).shut_down();
        client.expect("+OK\r\n");
        for (int n = 1; n <= 5; ++n) client.expect(large_reply + ":" + std::to_string(n) + "\r\n");
        client.expect_end();
        sim.run();
      },
      harmless, 100);
}

TEST(Server, RunsWhatItHasReceivedFromAClientThatHasLeft) {
  for (const auto leave : {&Client::close, &Client::abort}) {
    expect_to_pass([&](Simulation& sim) {
      sim.start<Server>("server", ServerOptions{.limits = {.pause_above = 4'000}});
      Client& client = sim.client().connect(port);
      client.send_without_reading(set_large + repeated("GET large\nINCR n\n", 300)).sleep(1ms);
      (client.*leave)().sleep(1s).connect(port).send("GET n\n").expect("$3\r\n300\r\n");
      sim.run();
    });
  }
}

TEST(Server, SharedValuesArriveAsTheyWereRead) {
  expect_to_pass(
      [](Simulation& sim) {
        sim.start<Server>("server", ServerOptions{.limits = {.share_above = 100},
                                                  .append_only_file = "appendonly.aof"});
        Client& client = sim.client().connect(port);
        client.send(repeated(set_large + "MGET large large\nAPPEND large x\nFLUSHALL\n", 3));
        client.expect(
            repeated("+OK\r\n*2\r\n" + large_reply + large_reply + ":3001\r\n+OK\r\n", 3));
        client.send(set_large + "GET large\n").close();  // and what is never sent is freed
        sim.run();
      },
      harmless, 50);
}

TEST(Server, TheLastReplySurvivesInputAfterQuit) {
  expect_to_pass([](Simulation& sim) {
    const sim::Process& server = sim.start<Server>("server", ServerOptions{});
    Client& client = sim.client().connect(port);
    client.send_without_reading(set_large + repeated("GET large\n", 200) + "QUIT\n");
    client.send_without_reading(repeated("DEL large\n", 100'000)).sleep(1s);
    client.expect("+OK\r\n" + repeated(large_reply, 200) + "+OK\r\n").expect_end();
    sim.client().connect(port).send("EXISTS large\n").expect(":1\r\n").close();
    sim.run_clients();
    sim.run_for(4s);
    sim.check(clients_of(server) == 0, "a client that never closes is closed");
    sim.run();
  });
}

TEST(Server, SendsSmallRepliesAtOnce) {
  expect_to_pass(
      [](Simulation& sim) {
        // Each reply is then a write of its own, and the second follows one not yet acknowledged.
        sim.start<Server>("server", ServerOptions{.limits = {.pause_above = 0}});
        Client& client = sim.client().connect(port);
        for (int i = 0; i < 10; ++i) client.send("PING\nPING\n").expect("+PONG\r\n+PONG\r\n", 1ms);
        sim.run();
      },
      Fault::nagle, 50);
}

TEST(Server, RefusesClientsPastTheMost) {
  expect_to_pass([](Simulation& sim) {
    sim.start<Server>("server", ServerOptions{.max_clients = 1});
    sim.client().connect(port).sleep(2s).send("PING\n").expect("+PONG\r\n").close();
    Client& late = sim.client().sleep(1s).connect(port);
    late.expect("-ERR max number of clients reached\r\n").expect_end();
    late.sleep(2s).connect(port).send("PING\n").expect("+PONG\r\n");
    sim.run();
  });
}

// The runner fails a program that spins.
TEST(Server, OutOfDescriptorsItServesEachInTurn) {
  expect_to_pass([](Simulation& sim) {
    int lines = 0;
    sim.start<Server>(sim::ProcessOptions{.descriptor_limit = 6},
                      ServerOptions{.log = [&](std::string_view) { ++lines; }});
    for (int i = 0; i < 10; ++i) {
      sim.client().connect(port).send("PING\n").expect("+PONG\r\n").sleep(1s).close();
    }
    sim.run();
    sim.check(lines == 1, "it says so once");
  });
}

TEST(Server, ClosesOnlyIdleClients) {
  expect_to_pass([](Simulation& sim) {
    sim.start<Server>("server", ServerOptions{.idle_timeout = 5s});
    sim.client("idle").connect(port).expect_end().then([&](Client&) {
      sim.check(sim.elapsed() > 5s && sim.elapsed() < 6200ms, "within a second or so of its time");
    });
    Client& busy = sim.client("busy").connect(port);
    for (int i = 0; i < 4; ++i) busy.sleep(4s).send("PING\n").expect("+PONG\r\n");
    sim.run();
  });
}

TEST(Server, ExpiresKeysThatNobodyAsksFor) {
  expect_to_pass([](Simulation& sim) {
    const sim::Process& server = sim.start<Server>("server", ServerOptions{});
    const auto& expired = server.program<Server>()->store().status.expired;
    sim.always("a slice is bounded", [&, before = expired]() mutable {
      return expired - std::exchange(before, expired) <= 1'000;
    });
    std::string sets;
    for (int i = 0; i < 5'000; ++i) sets += "SET " + std::to_string(i) + " v EX 1\n";
    Client& client = sim.client().connect(port).send(sets).expect(repeated("+OK\r\n", 5'000));
    client.sleep(1150ms).send("DBSIZE\n").expect(":0\r\n");
    sim.run();
  });
}

// What the server logs when one client sends this and never reads. Another must still be served.
std::vector<std::string> log_of_dropping(const std::string& requests, const ClientLimits& limits) {
  std::vector<std::string> log;
  expect_to_pass([&](Simulation& sim) {
    log.clear();
    const sim::Process& server = sim.start<Server>(
        "server",
        ServerOptions{.limits = limits, .log = [&](auto line) { log.emplace_back(line); }});
    sim.client("culprit").connect(port).send_without_reading(requests);
    sim.client("other").connect(port).sleep(1s).send("EXISTS after\n").expect(":0\r\n");
    sim.run_clients();
    sim.check(clients_of(server) == 1, "one client is dropped");
    sim.run();
  });
  return log;
}

TEST(Server, DropsOnlyTheClientThatPassesALimit) {
  const std::string flood = set_large + repeated("GET large\n", 2'000) + "SET after 1\n";
  EXPECT_THAT(log_of_dropping(flood, {.output_bytes = 100'000}),
              ElementsAre(HasSubstr("client-output-buffer-limit")));
  EXPECT_THAT(log_of_dropping(flood, {.input = {.request_bytes = 9'000}, .pause_above = 9'000}),
              ElementsAre(HasSubstr("client-query-buffer-limit")));
  EXPECT_THAT(log_of_dropping("MULTI\n" + flood + "EXEC\n", {.input = {.request_bytes = 9'000}}),
              ElementsAre(HasSubstr("client-query-buffer-limit")));
}

TEST(Server, DropsTheLargestClientsWhenAllTogetherPassTheLimit) {
  constexpr std::size_t limit = 100'000;
  const std::string part(20'000, 'v');
  for (const std::string& hoard :
       {"*2\r\n$4\r\nECHO\r\n$99999\r\n" + part, "MULTI\nECHO " + part + "\n",
        "CLIENT SETNAME " + part + "\n", set_large + repeated("GET large\n", 2'000)}) {
    expect_to_pass([&](Simulation& sim) {
      const sim::Process& server = sim.start<Server>(
          "server", ServerOptions{.limits = {.pause_above = 4'000, .total_bytes = limit}});
      const Status& status = server.program<Server>()->store().status;
      sim.always("it is within the limit", [&] { return status.client_bytes <= limit; });
      Client& modest = sim.client().connect(port).send("MULTI\nPING\n").sleep(1s).send("EXEC\n");
      modest.expect("+OK\r\n+QUEUED\r\n*1\r\n+PONG\r\n");
      for (int i = 0; i < 10; ++i)
        sim.client().sleep(i * 1ms).connect(port).send_without_reading(hoard);
      sim.run_clients();
      sim.check(status.clients > 1 && status.clients <= 6, "only as many are dropped as need be");
      sim.run();
    });
  }
}

TEST(Server, ASharedValueCountsOnceHoweverManyWaitForIt) {
  expect_to_pass([](Simulation& sim) {
    const sim::Process& server = sim.start<Server>(
        "server", ServerOptions{.limits = {.total_bytes = 1'000'000, .share_above = 100}});
    const Status& status = server.program<Server>()->store().status;
    sim.client().connect(port).send("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$400000\r\n" +
                                    std::string(400'000, 'v') + "\r\n");
    std::vector<Client*> readers;
    for (int i = 0; i < 10; ++i) {
      readers.push_back(
          &sim.client().sleep(1s).connect(port).send_without_reading("GET k\n").sleep(1s));
    }
    sim.run_clients();
    sim.check(status.clients == 11 && status.client_bytes > 400'000, "all wait, and it counts");
    for (Client* reader : readers) reader->close().sleep(1s);
    sim.run_clients();
    sim.check(status.client_bytes == 0, "nothing is counted once they have gone");
    sim.run();
  });
}

TEST(Server, FreesFlushedKeysInSlices) {
  expect_to_pass([](Simulation& sim) {
    const sim::Process& server = sim.start<Server>("server", ServerOptions{});
    const Database& database = server.program<Server>()->store().databases[0];
    sim.always("a slice is bounded", [&, before = std::size_t{0}]() mutable {
      return std::exchange(before, database.memory()) < database.memory() + 100'000;
    });
    std::string sets;
    for (int i = 0; i < 10'000; ++i) sets += "SET " + std::to_string(i) + " v EX 99\n";
    Client& client = sim.client().connect(port).send(sets).expect(repeated("+OK\r\n", 10'000));
    client.send("FLUSHALL\nDBSIZE\n").expect("+OK\r\n:0\r\n").sleep(10ms);
    sim.run_clients();
    sim.check(database.memory() == 0, "all are freed, with no request to wake it");
    sim.run();
  });
}

TEST(Server, DropsAClientThatSpeaksHttp) {
  for (const char* start : {"POST / HTTP/1.1\r\n", "GET / HTTP/1.1\r\nHost: localhost\r\n"}) {
    EXPECT_THAT(log_of_dropping(start + "\r\nSET after 1\r\n"s, {}),
                ElementsAre(HasSubstr("HTTP")));
  }
}

// ---- Why the barrier exists ---------------------------------------------------------------------

// A client that counts to two keys in one transaction, and never sees the count go back.
class Counter {
 public:
  Counter(Simulation& sim, const std::string& name)
      : sim_(sim),
        client_(sim.client(name)),
        transaction_("MULTI\nINCR " + name + "\nINCR twin-of-" + name + "\nEXEC\n") {
    client_.on_lost([this](Client& client) { note_unread_counts(client.received()); });
  }

  // Its writes arrive while an earlier reply may still be waiting for room.
  void count() {
    const std::string padding(sim_.random().below(60), 'x');
    client_.connect(port).send("ECHO '" + padding + "'\n");
    for (int i = 0; i < pipelined; ++i) client_.sleep(10us).send(transaction_);
    client_.receive_until("\r\n").expect(padding + "\r\n");
    for (int i = 0; i < pipelined; ++i) receive_count();
  }

 private:
  static constexpr int pipelined = 3;

  void receive_count() {
    client_.expect("+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n:").receive_until("\r\n");
    client_.then([this](Client& client) {
      const int count = std::stoi(std::string{client.reply()});
      sim_.check(count > std::exchange(acknowledged_, count), "no acknowledged write is lost");
      client.expect(":" + std::to_string(count) + "\r\n");  // the transaction was whole
    });
  }

  // What reached the client before its connection was cut has been acknowledged too.
  void note_unread_counts(std::string_view received) {
    for (const std::string_view reply : conformance::elements_in(received)) {
      if (!reply.starts_with(':')) continue;
      acknowledged_ = std::max(acknowledged_, std::stoi(std::string{reply.substr(1)}));
    }
  }

  Simulation& sim_;
  Client& client_;
  std::string transaction_;
  int acknowledged_ = 0;
};

sim::Test counting(bool barrier, int& restarts) {
  return [barrier, &restarts](Simulation& sim) {
    const ServerOptions options{.limits = {.pause_above = sim.seed() % 4 == 0 ? 10U : 10'000U},
                                .append_only_file = "appendonly.aof",
                                .barrier = barrier};
    const sim::Process& server = sim.start<Server>("server", options);
    std::array counters{Counter{sim, "alice"}, Counter{sim, "bob"}};
    for (int round = 0; round < 3; ++round) {
      for (Counter& counter : counters) counter.count();
    }
    sim.run_clients();
    sim.stop_faults();
    for (Counter& counter : counters) counter.count();
    sim.run();
    restarts += server.restarts();
  };
}

TEST(Durability, NoAcknowledgedWriteIsLostUnderAnyFaults) {
  int restarts = 0;
  expect_to_pass(counting(/*barrier=*/true, restarts), Fault::all, 1'000);
  EXPECT_GT(restarts, 500);
}

struct Sweep {
  int crashes = 0;
  int losses = 0;
};

// Cuts one of the server's first writes short, so that it installs a write handler, and then cuts
// the power at each of its system calls in turn.
Sweep crash_at_every_call(bool barrier) {
  Sweep sweep;
  for (const std::uint64_t write : {1U, 2U, 3U, 4U, 5U}) {
    const std::uint64_t unsynced_bytes_kept = 20 * (write - 1);
    for (std::uint64_t call = 1; !testing::Test::HasFailure(); ++call) {
      const auto faults =
          sim::Injector::from_schedule({1,
                                        {{Fault::short_write, "server", write, 1},
                                         {Fault::crash, "server", call, unsynced_bytes_kept}}});
      int restarts = 0;
      if (const auto failure = Simulation::once(counting(barrier, restarts), faults).failure) {
        EXPECT_EQ(failure->message, "no acknowledged write is lost");
        ++sweep.losses;
      } else if (restarts == 0) {
        break;  // the run has fewer calls than this
      }
      ++sweep.crashes;
    }
  }
  std::cout << sweep.losses << " of " << sweep.crashes << " crashes lose an acknowledged write\n";
  return sweep;
}

TEST(Durability, WithTheBarrierNoCrashLosesOne) {
  const Sweep sweep = crash_at_every_call(/*barrier=*/true);
  EXPECT_GT(sweep.crashes, 300);
  EXPECT_EQ(sweep.losses, 0);
}

TEST(Durability, WithoutTheBarrierSomeDo) {
  EXPECT_GT(crash_at_every_call(/*barrier=*/false).losses, 0);
}

TEST(Durability, ASearchFindsTheMissingBarrier) {
  int restarts = 0;
  const auto report = sim::explore("no-barrier", counting(/*barrier=*/false, restarts),
                                   {.faults = Fault::short_write | Fault::crash},
                                   {.seeds = 20'000, .folder = std::nullopt});
  ASSERT_FALSE(report);
  EXPECT_EQ(report.failure->message, "no acknowledged write is lost");
  std::cout << report << '\n';
}

}  // namespace
}  // namespace ae::resp
