// What a proxy needs: peers that listen, connects that take time, addresses and signals.
#include <gtest/gtest.h>

#include <csignal>

#include "real_pollers/real_environment.hpp"
#include "sim_poller/runner/saved_failure.hpp"
#include "tests/runner/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

// In which millisecond, and how, each of `count` connects is settled.
Lines connects(int count, const Test& set_up, const std::vector<Injection>& faults = {}) {
  Lines outcomes;
  const auto test = [&](Simulation& sim) {
    set_up(sim);
    sim.start<Sketch>("proxy", [&](Sketch& self) {
      const auto settle = [&](int fd, Mask) {
        const auto outcome = self.env.take_error(fd);
        outcomes.push_back(std::to_string(sim.elapsed() / 1ms) + ' ' +
                           (outcome ? "ok" : name_of(outcome.error())));
        self.loop.unwatch(fd);
      };
      for (int i = 0; i < count; ++i) {
        self.loop.watch(self.own(self.env.connect({port})), Mask::writable, settle).or_throw("");
      }
    });
    sim.run_for(3min);
    sim.run();
  };
  const Report report = replay("test", test, {1, faults});
  EXPECT_TRUE(report) << report;
  return outcomes;
}

TEST(Connect, MayBeSlow) {
  const auto listen = [](Simulation& sim) { sim.listen("upstream", port, [](Client&) {}); };
  EXPECT_EQ(connects(2, listen, {{Fault::slow_connect, "proxy", 1, 1'500}}),
            (Lines{"0 ok", "1500 ok"}));
}

TEST(Connect, IsNeverAnsweredWhileTheBacklogIsFull) {
  const auto never_accept = [](Simulation& sim) { sim.listen("upstream", port, {}, 0); };
  EXPECT_EQ(connects(2, never_accept), (Lines{"0 ok", "127000 ETIMEDOUT"}));

  const auto accept_late = [](Simulation& sim) {
    sim.start<Sketch>("upstream", [](Sketch& self) {
      const int listener = self.own(self.env.listen({port}, 0));
      self.loop.after(
          2s, [&self, listener] { self.env.close(*self.env.accept(listener)).or_throw(""); });
    });
  };
  EXPECT_EQ(connects(2, accept_late), (Lines{"0 ok", "2000 ok"}));
}

TEST(Connect, ASeedSavedByTheFirstReleaseDrawsNoSlowOnes) {
  const std::string head = "ae-failure 1\ntest t\nseed 1\nfaults from-seed";
  EXPECT_EQ(parse_saved_failure(head).drawn_kinds, Fault::all - Fault::slow_connect);
  EXPECT_EQ(parse_saved_failure(head + " 2").drawn_kinds, Fault::all);
}

TEST(Listen, AScriptAnswersEachConnectionAndTheRunDoesNotWaitForIt) {
  const auto test = [](const char* request) {
    return [request](Simulation& sim) {
      sim.listen("upstream", port, [](Client& peer) { peer.expect("?").send("!").expect("more"); });
      for (int i = 0; i < 2; ++i) sim.client().connect(port).send(request).expect("!");
      sim.run();
    };
  };
  const Report report = explore("t", test("?"), {}, {.seeds = 200, .folder = {}});
  EXPECT_TRUE(report) << report;
  EXPECT_EQ(replay("t", test("x"), {}).failure,
            (Failure{Diagnosis::check_failed, R"(upstream expected "?" and received "x")"}));
}

TEST(Timeline, ShowsTimersOnOneLine) {
  const auto test = [](Simulation& sim) {
    sim.start<Sketch>("server", [](Sketch& self) { self.loop.every(1s, [] {}); });
    sim.run_for(3s);
    sim.run();
  };
  EXPECT_EQ(to_string(replay("t", test, {}).timeline.events().front()),
            "   1000.000 ms  server      wakes for a timer (3 times)");
}

// Connects to itself, and stops when it is sent SIGTERM.
void expect_addresses_and_signals(Sketch& self, bool& was_signalled) {
  Environment& env = self.env;
  const int listener = self.own(env.listen({}, 1));
  const int client = self.own(env.connect({*env.local_port(listener)}));
  self.on_readable(listener, [&self, &env, client](int ready) {
    const Endpoint peer = env.peer(self.own(env.accept(ready))).or_throw("peer");
    EXPECT_EQ(peer.port, *env.local_port(client));
    EXPECT_EQ(peer.address, Endpoint::loopback);
    EXPECT_EQ(env.peer(ready).error(), std::errc::not_connected);
    self.loop.stop();
  });
  env.on_signal(SIGTERM, [&was_signalled] { was_signalled = true; }).or_throw("on_signal");
}

TEST(Environment, GivesThePeersAddressAndRunsSignalHooksOnTheLoop) {
  bool was_signalled = false;
  const auto body = [&](Sketch& self) { expect_addresses_and_signals(self, was_signalled); };
  EXPECT_TRUE(replay("t",
                     [&](Simulation& sim) {
                       sim.start<Sketch>("server", body).signal(SIGTERM);
                       EXPECT_FALSE(was_signalled);
                       sim.run();
                     },
                     {}));
  EXPECT_TRUE(std::exchange(was_signalled, false));

  RealEnvironment environment;
  const Sketch program{environment, body};
  std::raise(SIGTERM);
  EXPECT_FALSE(was_signalled);
  environment.loop().run().or_throw("run");
  EXPECT_TRUE(was_signalled);
}

TEST(Processes, ASignalWithNoHookEndsOneForGood) {
  const auto test = [](Simulation& sim) {
    Process& server = start_echo(sim);
    server.signal(SIGTERM);
    sim.run_for(1s);
    sim.check(!server.is_up(), "it has ended");
    sim.run();
  };
  EXPECT_TRUE(replay("t", test, {}));
}

TEST(Processes, StoppingInTheConstructorIsForgottenAsByTheRealRun) {
  const auto test = [](Simulation& sim) {
    Process& server = sim.start<Sketch>("server", [](Sketch& self) {
      self.loop.every(1ms, [] {});
      self.loop.stop();
    });
    sim.run_for(1s);
    sim.check(server.is_up(), "it runs on");
    sim.run();
  };
  EXPECT_TRUE(replay("t", test, {}));
}

}  // namespace
}  // namespace ae::sim
