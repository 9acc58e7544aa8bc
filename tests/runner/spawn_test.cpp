// Unmodified executables in a simulation.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "tests/runner/programs.hpp"
#include "tests/support/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;
using Command = std::vector<std::string>;

const std::string traits = test::build_folder / "tests/spawned_traits";

void expect_pass(const Test& test, std::uint64_t seed = 1) {
  const Report report = replay("test", test, {seed});
  EXPECT_TRUE(report) << report;
}

std::string output_of(const Command& command, std::uint64_t seed = 1,
                      const SpawnOptions& options = {}) {
  std::string output;
  expect_pass(
      [&](Simulation& sim) {
        const Executable& program = sim.spawn("program", command, options);
        sim.run_for(1min);
        EXPECT_EQ(program.exit_status(), 0);
        output = program.output();
        sim.run();
      },
      seed);
  return output;
}

Test visit(const Command& command) {
  return [command](Simulation& sim) {
    sim.spawn("server", command);
    sim.client().connect(port).send("hi").expect("ok");
    sim.run();
  };
}

std::string verdict(const Command& command) { return replay("t", visit(command), {}).text(); }

bool has_ipv6() {
  const int fd = socket(AF_INET6, SOCK_STREAM, 0);
  const sockaddr_in6 address{AF_INET6, 0, 0, in6addr_loopback, 0};
  const bool bound = bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(fd);
  return bound;
}

TEST(Spawn, CallsGiveWhatTheyGiveOnLinux) {
  const test::TemporaryFolder folder;
  Command command{test::build_folder / "tests/spawned_calls", folder.path() / "socket"};
  if (has_ipv6()) command.emplace_back("ipv6");
  const std::string simulated = output_of(command);
  EXPECT_FALSE(exists(folder.path() / "socket"));
  const test::Finished real = test::run_program(command);
  EXPECT_EQ(real.status, 0);
  EXPECT_EQ(simulated, real.output);
  EXPECT_EQ(output_of(command, 1, {.second_processor = true}), real.output);
}

TEST(Spawn, ABlockingServerPassesUnderEveryFault) {
  const Report report = explore("blocking", visit({traits}), {}, {.seeds = 100, .folder = {}});
  EXPECT_TRUE(report) << report;
}

TEST(Spawn, TheSeedDecidesChanceAndTheOrderOfThreads) {
  std::set<std::string> orders;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    const std::string order = output_of({traits, "race"}, seed);
    EXPECT_EQ(order, output_of({traits, "race"}, seed, {.second_processor = true}));
    orders.insert(order);
  }
  EXPECT_GT(orders.size(), 2U);
  EXPECT_EQ(output_of({traits, "chance"}, 1), output_of({traits, "chance"}, 1));
  EXPECT_NE(output_of({traits, "chance"}, 1), output_of({traits, "chance"}, 2));
  EXPECT_THAT(output_of({traits, "chance"}), HasSubstr(" 1000 1700000000 3600000000000"));
}

TEST(Spawn, AProgramThatWaitsByReadingTheClockGetsOn) {
  EXPECT_EQ(output_of({traits, "watch_the_clock"}), "");
}

TEST(Spawn, OneThatIsNotDeterministicIsShownTheFirstDifference) {
  const auto test = [](Simulation& sim) {
    sim.spawn("program", {traits, "real_pid"});
    sim.run();
  };
  EXPECT_THAT(explore("t", test, {.faults = Fault::none}, {.folder = {}}).text(),
              ContainsRegex("not deterministic.*difference:\n.* write \"pid\" -> \"[0-9]+\""));
}

struct Death {
  const char* program;
  const char* trait;
  const char* message;
};

TEST(Spawn, ADeathIsDiagnosedWithItsStackAndShrunk) {
  for (const auto& [program, trait, message] : std::to_array<Death>({
           {"traits", "segfault", "died: server is killed by SIGSEGV\n +#0 mishandle .*traits.c:"},
           {"traits", "abort", "died: server is killed by SIGABRT\n.* mishandle .*traits.c:"},
           {"traits", "overflow", "died: server is killed by SIGSEGV\n +#0 recurse "},
           {"traits", "exit", "died: server exits with status 3\nIts last output:\ngiving up\n"},
           {"traits", "endless",
            "endless loop: server computes without end.* mishandle .*traits.c:"},
           {"with_asan", "use_after_free", "died: .*heap-use-after-free.*#0 mishandle .*traits.c:"},
           {"with_asan", "overrun_from_socket", "died: .*heap-buffer-overflow.* mishandle "},
           {"with_asan", "overrun_from_file", "died: .*heap-buffer-overflow.* mishandle "},
       })) {
    const Command command{test::build_folder / "tests/spawned_" += program, trait};
    const Rules rules{.faults = Fault::short_read | Fault::interrupt | Fault::clock_steps,
                      .compute_limit = trait == std::string{"endless"} ? 50ms : 20s};
    const Report report = explore("t", visit(command), rules, {.folder = {}});
    EXPECT_THAT(report.text(), ContainsRegex(message));
    EXPECT_EQ(report.schedule.faults.size(), 1U) << report;
  }
}

TEST(Spawn, WritingToAClosedConnectionRaisesSigpipe) {
  const auto test = [](Simulation& sim) {
    sim.spawn("server", {traits, "sigpipe"});
    sim.client().connect(port).send("hi").close();
    sim.run_for(1s);
    sim.run();
  };
  EXPECT_THAT(replay("t", test, {}).text(), StartsWith("t: died: server is killed by SIGPIPE"));
}

TEST(Spawn, SigtermLetsAServerFinishItsRequestOrElseEndsIt) {
  for (const bool drains : {true, false}) {
    expect_pass([drains](Simulation& sim) {
      Executable& server = sim.spawn("server", {traits, drains ? "drain" : "plain"});
      Client& client = sim.client().connect(port).sleep(1ms);
      client.then([&](Client&) { server.signal(SIGTERM); }).sleep(1ms).send("hi").receive_to_end();
      sim.run_clients();
      EXPECT_EQ(client.received(), drains ? "ok" : "");
      EXPECT_EQ(server.exit_status(), drains ? 0 : 128 + SIGTERM);
      sim.run();
      EXPECT_EQ(server.restarts(), 0);
    });
  }
}

TEST(Spawn, APowerCutLosesWhatWasNotSynced) {
  const auto files_after = [](std::uint64_t unsynced_bytes) {
    std::string output;
    expect_pass([&](Simulation& sim) {
      Executable& program = sim.spawn("program", {traits, "files"}, {.files = {{"given", "0"}}});
      program.crash(unsynced_bytes);
      sim.run_for(1s);
      output = program.output();
      sim.run();
    });
    return output;
  };
  EXPECT_EQ(files_after(0), "log=safe given=0 new=absent old=1 renamed=absent ");
  EXPECT_EQ(files_after(3), "log=safeuns given=0 new=2 old=absent renamed=1 ");
}

TEST(Spawn, ItCannotForkOrReachRealSocketsOrChangeOtherFiles) {
  const test::TemporaryFolder folder;
  const auto file = folder.write("precious", "data");
  EXPECT_EQ(output_of({traits, "escape", file}), "ENOSYS EPROTONOSUPPORT EROFS EROFS");
  EXPECT_EQ(test::contents_of(file), "data");
  EXPECT_THAT(verdict({traits, "escape", file}),
              HasSubstr("The simulation refused server: fork; "));
}

TEST(Spawn, WhatCannotBeRunIsNamed) {
  EXPECT_THAT(verdict({traits, "inotify"}),
              StartsWith("t: cannot run: server calls inotify_init1, which is not simulated"));
  EXPECT_THAT(verdict({"no-such-program"}), HasSubstr("no program called \"no-such-program\""));
  EXPECT_THAT(verdict({}), HasSubstr("cannot spawn server: the command is empty"));

  // A program with its headers cut off has no interpreter, as a static one has none.
  const test::TemporaryFolder folder;
  const auto bare = folder.write("bare", test::contents_of(traits).substr(0, 64));
  permissions(bare, std::filesystem::perms::owner_all);
  EXPECT_THAT(verdict({bare}), HasSubstr("is linked statically"));
}

TEST(Spawn, ClassesAndExecutablesShareASimulation) {
  expect_pass([](Simulation& sim) {
    sim.spawn("server", {traits});
    std::string reply;
    sim.start<Sketch>("caller", [&](Sketch& self) {
      const int fd = self.own(self.env.connect({port}));
      self.env.send(fd, "hi").or_throw("send");
      self.on_readable(fd, [&](int ready) {
        reply += self.read(ready);
        if (reply.ends_with("end")) self.loop.unwatch(ready);
      });
    });
    sim.run();
    EXPECT_EQ(reply, "okend");
  });
}

}  // namespace
}  // namespace ae::sim
