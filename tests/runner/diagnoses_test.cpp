// What the runner finds without being asked, and what it says.
#include <gtest/gtest.h>

#include "tests/runner/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;

// The first line of the report, for a run with no faults.
std::string verdict(const Test& test, const Rules& rules = {}) {
  const std::string text = replay("t", test, {}, rules).text();
  return text.substr(3, text.find('\n') - 3);
}

std::string verdict_on(const Sketch::Body& server, const Client::Action& script = {},
                       const Rules& rules = {}) {
  const auto test = [&](Simulation& sim) {
    sim.start<Sketch>("server", server);
    sim.client().then(script);
    sim.run();
  };
  return verdict(test, rules);
}

std::string verdict_on_echo(const Client::Action& script, const Rules& rules = {}) {
  const auto test = [&](Simulation& sim) {
    start_echo(sim);
    script(sim.client());
    sim.run();
  };
  return verdict(test, rules);
}

void ask(Client& client) { client.connect(port).send("ping").expect("pong"); }
void visit(Client& client) { client.connect(port).sleep(1ms).close(); }
void hoard(Sketch& self) {
  self.on_connection([&](int fd) { self.own(fd); });
}

TEST(Diagnosis, BlocksForEver) {
  EXPECT_EQ(verdict_on(hoard, ask),
            "blocks for ever: client waits for \"pong\" after the faults have stopped; server "
            "sleeps with no timeout, with 4 B unread on fd 4");
  EXPECT_EQ(verdict_on_echo([](Client& client) { client.sleep(2s); }, {.time_limit = 1s}),
            "blocks for ever: client sleeps when Rules::time_limit runs out; server wakes only for "
            "its timers");
  EXPECT_EQ(verdict_on_echo([](Client& client) { client.sleep(1h); }), "passed 1 run");
}

TEST(Diagnosis, BusyLoop) {
  const std::string spins = "busy loop: server ran 50 iterations with no sleep and no I/O: ";
  const Rules rules{.spin_limit = 50};
  EXPECT_EQ(verdict_on([](Sketch& self) { self.loop.set_dont_wait(true); }, {}, rules),
            spins + "its timeout is zero");
  const auto ignores_the_end = [](Sketch& self) {
    self.on_connection([&](int accepted) {
      self.on_readable(self.own(accepted), [&](int fd) { self.read(fd); });
    });
  };
  EXPECT_EQ(verdict_on(ignores_the_end, visit, rules), spins + "fd 4 stays readable");
  const auto always_writing = [](Sketch& self) {
    self.on_connection([&](int fd) {
      self.loop.watch(self.own(fd), Mask::writable, [](int, Mask) {}).or_throw("watch");
    });
  };
  EXPECT_EQ(verdict_on(always_writing, visit, rules), spins + "fd 4 stays writable");
}

TEST(Diagnosis, BusyLoopInsideACallback) {
  const auto waits_for_the_clock = [](Sketch& self) {
    const Instant end = self.env.monotonic_time() + 1ms;
    while (self.env.monotonic_time() < end) {
    }
  };
  EXPECT_EQ(verdict_on(waits_for_the_clock),
            "busy loop: server repeats a system call without returning to its loop");
}

TEST(Diagnosis, DescriptorLeaked) {
  EXPECT_EQ(verdict_on(hoard, visit),
            "descriptor leaked: server still holds fd 4, whose peer has gone");
  EXPECT_EQ(verdict_on([](Sketch& self) { self.env.pipe().or_throw("pipe"); }),
            "descriptor leaked: server was destroyed, and fd 3 is still open");
}

TEST(Diagnosis, ClosedWhileRegisteredOrTwice) {
  const auto forgets_to_unwatch = [](Sketch& self) {
    self.on_connection([&](int accepted) {
      self.on_readable(accepted, [&](int fd) { self.env.close(fd).or_throw("close"); });
    });
  };
  EXPECT_EQ(verdict_on(forgets_to_unwatch, visit),
            "closed while registered: server closed fd 4 while its loop watches it: unwatch it "
            "first");
  const auto closes_twice = [](Sketch& self) {
    self.env.close(self.own(self.env.listen({port}, 1))).or_throw("close");
  };
  EXPECT_EQ(verdict_on(closes_twice),
            "closed twice: server closed fd 3, which is not open and could be another's");
}

TEST(Diagnosis, TimersPilingUp) {
  const auto keeps_timers_for = [](Duration time) {
    return [time](Sketch& self) {
      self.on_connection([&self, time](int fd) {
        self.env.close(fd).or_throw("close");
        self.loop.after(time, [] {});
      });
    };
  };
  const auto thrice = [](Client& client) { client.then(visit).then(visit).then(visit); };
  EXPECT_EQ(verdict_on(keeps_timers_for(1h), thrice),
            "timers piling up: server has 3 timers after its clients have gone, and started with 0 "
            "(if they are meant to stay, raise Rules::spare_timers)");
  EXPECT_EQ(verdict_on(keeps_timers_for(1h), thrice, {.spare_timers = 3}), "passed 1 run");
  EXPECT_EQ(verdict_on(keeps_timers_for(30s), thrice), "passed 1 run");
}

TEST(Diagnosis, TimersThatMultiplyAreStoppedBeforeMemoryRunsOut) {
  const auto breeds = [](Sketch& self) {
    self.loop.every(0s, [&] {
      for (int i = 0; i < 260'000; ++i) self.loop.after(1h, [] {});
    });
  };
  EXPECT_EQ(verdict_on(breeds), "timers piling up: server has over a million timers");
}

TEST(Diagnosis, NotDeterministic) {
  int runs = 0;
  const auto test = [&](Simulation& sim) {
    start_echo(sim);
    // The difference lies beyond what the timeline quotes.
    sim.client().connect(port).send(std::string(100, ' ') + std::to_string(runs++ % 2));
    sim.run();
  };
  const Report report = explore("t", test, {.faults = Fault::none}, {.folder = {}});
  ASSERT_FALSE(report);
  EXPECT_EQ(report.failure->diagnosis, Diagnosis::not_deterministic) << report;
  EXPECT_EQ(report.runs, 1U);
}

TEST(Diagnosis, LaterSeedsAreRunTwiceToo) {
  int runs = 0;
  const auto test = [&](Simulation& sim) {
    if (sim.seed() > 4) sim.note(std::to_string(++runs));
    sim.run();
  };
  EXPECT_EQ(explore("t", test, {}, {.folder = {}}).runs, 64U);
}

TEST(Diagnosis, AFailureThatDoesNotComeBackIsNotDeterministic) {
  int runs = 0;
  const auto test = [&](Simulation& sim) {
    sim.check(++runs != 20, "it is not the 20th run");
    sim.run();
  };
  const Report report = explore("t", test, {}, {.folder = {}});
  ASSERT_FALSE(report);
  EXPECT_EQ(report.failure->diagnosis, Diagnosis::not_deterministic) << report;
}

TEST(Diagnosis, Exceptions) {
  const auto boom = [](auto&...) { throw std::runtime_error{"boom"}; };
  EXPECT_EQ(verdict_on(boom), "uncaught exception: server threw: boom");
  EXPECT_EQ(verdict_on([](Sketch&) {}, boom), "uncaught exception: a callback threw: boom");
  EXPECT_EQ(verdict(boom), "uncaught exception: the test threw: boom");
}

TEST(Diagnosis, AnInvariantIsCheckedAsSoonAsAnythingHasRun) {
  int ticks = 0;
  const auto test = [&](Simulation& sim) {
    sim.start<Sketch>("server", [&](Sketch& self) { self.loop.every(1s, [&] { ++ticks; }); });
    sim.always("it is never 3", [&] { return ticks != 3; });
    sim.run_for(1min);
    ADD_FAILURE() << "the test went on";
  };
  EXPECT_EQ(verdict(test), "check failed: it is never 3");
  EXPECT_EQ(ticks, 3);

  const auto with_a_client = [](Simulation& sim) {
    const Client& client = sim.client().sleep(1s);
    sim.always("it has work left", [&] { return !client.finished(); });
    sim.run();
  };
  EXPECT_EQ(verdict(with_a_client), "check failed: it has work left");
  EXPECT_EQ(verdict([](Simulation& sim) { sim.always("idle", [] { return false; }), sim.run(); }),
            "check failed: idle");
}

TEST(Diagnosis, AClaimCannotDriveTheTerminal) {
  EXPECT_EQ(verdict([](Simulation& sim) { sim.check(false, "größe \x1b[2J\r"), sim.run(); }),
            R"(check failed: größe \x1b[2J\r)");
}

TEST(Diagnosis, WhatAClientExpects) {
  EXPECT_EQ(verdict_on_echo(ask), R"(check failed: client expected "pong" and received "ping")");
  EXPECT_EQ(verdict_on_echo([](Client& c) { c.connect(port).send("\xff\n").expect_end(); }),
            R"(check failed: client expected the end and received "\xff\n")");
  EXPECT_EQ(verdict_on_echo([](Client& c) { c.connect(port).shut_down().expect("x"); }),
            R"(check failed: client waits for "x", but the connection has ended)");
  EXPECT_EQ(verdict_on_echo([](Client& c) { c.connect(port).expect("x", 5ms); }),
            R"(check failed: client waits for "x" after 5.000 ms)");
  EXPECT_EQ(verdict_on_echo([](Client& c) { c.connect(1); }),
            "check failed: client cannot connect to port 1: ECONNREFUSED");
}

TEST(Diagnosis, Misuse) {
  EXPECT_EQ(verdict([](Simulation&) {}), "cannot run: the test returned without calling run()");
  EXPECT_EQ(verdict([](Simulation& sim) { sim.run(), sim.run(); }),
            "cannot run: nothing runs after run()");
  EXPECT_EQ(verdict([](Simulation& sim) { sim.run(), ask(sim.client()); }),
            "cannot run: a client has steps left after run(): script it earlier");
  EXPECT_EQ(verdict([](Simulation& sim) { sim.run(), start_echo(sim); }),
            "cannot run: nothing starts after run()");
  EXPECT_EQ(verdict([](Simulation& sim) { static_cast<void>(start_echo(sim).program<Sketch>()); }),
            "uncaught exception: the test threw: server's program is not of the type that "
            "program<>() was given");
  EXPECT_EQ(verdict_on_echo([](Client& client) { client.send("x"); }),
            "cannot run: client sends with no connection: connect first");
  EXPECT_TRUE(verdict_on([](Sketch& self) {
                self.loop.run().or_throw("run");
              }).starts_with("cannot run: server runs its own loop"));
}

}  // namespace
}  // namespace ae::sim
