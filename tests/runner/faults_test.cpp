// What a program sees of each fault, of its clients and of time.
#include <gtest/gtest.h>

#include "tests/runner/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

void expect_pass(const Test& test, const std::vector<Injection>& faults = {}) {
  const Report report = replay("test", test, {1, faults});
  EXPECT_TRUE(report) << report;
  EXPECT_EQ(report.schedule.faults, faults);
}

// What a server reads, and in which millisecond, from a client that sends "hello" and closes.
Lines reads_under(const std::vector<Injection>& faults, const ProcessOptions& options = {}) {
  Lines reads;
  expect_pass(
      [&](Simulation& sim) {
        sim.start<Sketch>(options, [&](Sketch& self) {
          self.on_connection([&](int accepted) {
            self.on_readable(self.own(accepted), [&](int fd) {
              const std::string got = self.read(fd);
              reads.push_back(std::to_string(sim.elapsed() / 1ms) + ' ' + got);
              if (got != "end" && got != "ECONNRESET") return;
              self.loop.unwatch(fd);
              self.owned.pop_back();
            });
          });
        });
        sim.client().connect(port).send("hello").sleep(100ms).close();
        sim.run();
      },
      faults);
  return reads;
}

TEST(Faults, None) { EXPECT_EQ(reads_under({}), (Lines{"0 hello", "100 end"})); }

TEST(Faults, LatencyAndStallsDelayBytes) {
  EXPECT_EQ(reads_under({{Fault::latency, "client", 1, 7'000}}), (Lines{"7 hello", "100 end"}));
  EXPECT_EQ(reads_under({{Fault::stall, "server", 1, 7'000}}), (Lines{"7 hello", "100 end"}));
  EXPECT_EQ(reads_under({{Fault::stall, "client", 1, 7'000}}), (Lines{"7 hello", "107 end"}));
}

TEST(Faults, TheEndNeverOvertakesLateBytes) {
  EXPECT_EQ(reads_under({{Fault::latency, "client", 1, 200'000}}), (Lines{"200 hello", "200 end"}));
}

TEST(Faults, ShortCallsAndSmallBuffersSplitBytes) {
  EXPECT_EQ(reads_under({{Fault::short_read, "server", 1, 2}}),
            (Lines{"0 he", "0 llo", "100 end"}));
  EXPECT_EQ(reads_under({{Fault::small_buffers, "test", 1, 3}}),
            (Lines{"0 hel", "0 lo", "100 end"}));
  EXPECT_EQ(reads_under({{Fault::short_write, "client", 1, 1}, {Fault::stall, "client", 2, 5'000}}),
            (Lines{"0 h", "5 ello", "105 end"}));
}

// epoll(7) lets a program take a short read to mean that the socket is drained.
TEST(Faults, WhatAShortReadOrADelayHeldBackBringsAnEdge) {
  EXPECT_EQ(reads_under({{Fault::latency, "client", 1, 7'000}, {Fault::short_read, "server", 1, 2}},
                        {.edge_triggered = true}),
            (Lines{"7 he", "7 llo", "100 end"}));
}

TEST(Faults, Reset) {
  EXPECT_EQ(reads_under({{Fault::reset, "server", 1}}), (Lines{"0 ECONNRESET"}));
}

TEST(Faults, ARefusedClientTriesAgain) {
  EXPECT_EQ(reads_under({{Fault::refusal, "client", 1}}), (Lines{"10 hello", "110 end"}));
}

TEST(Faults, SpuriousReadiness) {
  EXPECT_EQ(reads_under({{Fault::spurious_readiness, "server", 3, 1}}),
            (Lines{"0 hello", "0 EAGAIN", "100 end"}));
}

TEST(Faults, AProgramsOwnCallsFail) {
  expect_pass(
      [](Simulation& sim) {
        start_echo(sim, {.name = "echo"});
        Sketch& self = *sim.start<Sketch>("server", [](Sketch&) {}).program<Sketch>();
        Environment& env = self.env;
        EXPECT_EQ(env.connect({port}).error(), std::errc::too_many_files_open);
        EXPECT_EQ(env.take_error(self.own(env.connect({port}))).error(),
                  std::errc::connection_refused);
        const int file = self.own(env.open("log", OpenMode::append));
        EXPECT_EQ(env.write(file, "abc").error(), std::errc::no_space_on_device);
        EXPECT_EQ(env.write(file, "abc").or_throw("write"), 2U);
        EXPECT_EQ(env.sync(file).error(), std::errc::io_error);
        sim.run();
      },
      {{Fault::no_descriptors, "server", 1},
       {Fault::refusal, "server", 1},
       {Fault::disk_error, "server", 1},
       {Fault::short_write, "server", 1, 2},
       {Fault::disk_error, "server", 3}});
}

TEST(Faults, ASignalEndsASleepAndClockStepsMoveOnlyTheWallClock) {
  expect_pass(
      [](Simulation& sim) {
        int wakings = 0;
        const Instant wall = sim.kernel().wall_time();
        Process& server = sim.start<Sketch>(
            "server", [&](Sketch& self) { self.loop.after_sleep([&] { ++wakings; }); });
        sim.run_for(1s);
        EXPECT_EQ(wakings, 1);
        EXPECT_EQ(sim.elapsed(), 1s);
        EXPECT_EQ(server.wall_time() - wall, 1s + 60s - 600s);
        sim.run();
      },
      {{Fault::interrupt, "server", 1},
       {Fault::clock_forward, "server", 1, 60},
       {Fault::clock_back, "server", 2, 600}});
}

TEST(Faults, AShortWriteBringsAnEdgeAndNothingElseDoes) {
  expect_pass(
      [](Simulation& sim) {
        std::string unsent = "abc";
        sim.start<Sketch>({.edge_triggered = true}, [&](Sketch& self) {
          self.on_connection([&](int fd) {
            const auto send_once = [&](int ready, Mask) {
              unsent.erase(0, self.env.send(ready, unsent).or_throw("send"));
            };
            self.loop.watch(fd, Mask::writable, send_once).or_throw("watch");
            self.loop.after(
                1s, [&, socket = Descriptor{self.env, fd}] { self.loop.unwatch(socket.get()); });
          });
        });
        sim.client().connect(port).expect("abc");
        sim.run();
      },
      {{Fault::short_write, "server", 1, 1}});
}

TEST(Faults, NagleHoldsASecondSmallWriteUntilThereIsAReasonToSendIt) {
  enum class Twist : std::uint8_t { none, no_delay, inherited, full_segment, shutdown, answer };
  const auto reply_time = [](Twist twist) {
    Duration time{};
    const std::string second(twist == Twist::full_segment ? 1'448 : 1, 'b');
    const auto test = [&](Simulation& sim) {
      sim.start<Sketch>("server", [&](Sketch& self) {
        self.on_connection([&](int fd) {
          if (twist == Twist::no_delay) self.env.set_no_delay(fd).or_throw("no delay");
          self.env.send(fd, "a").or_throw("send");
          self.env.send(fd, second).or_throw("send");
          if (twist == Twist::shutdown) self.env.shutdown(fd, Shutdown::write).or_throw("shutdown");
          self.loop.after(1s, [socket = Descriptor{self.env, fd}] {});
        });
        if (twist == Twist::inherited) self.env.set_no_delay(self.owned[0].get()).or_throw("set");
      });
      Client& client = sim.client().connect(port).expect("a");
      if (twist == Twist::answer) client.send("carries the ACK");
      client.expect(second).then([&](Client&) { time = sim.elapsed(); });
      sim.run();
    };
    EXPECT_TRUE(replay("test", test, {1, {{Fault::nagle, "server", 1}}}));
    return time / 1ms;
  };
  using enum Twist;
  EXPECT_EQ(reply_time(none), 40);
  for (const Twist twist : {no_delay, inherited, full_segment, shutdown, answer}) {
    EXPECT_EQ(reply_time(twist), 0) << static_cast<int>(twist);
  }
}

TEST(Crash, KeepsWhatWasSyncedAndRestartsTheProgram) {
  expect_pass([](Simulation& sim) {
    Lines found;
    Process& server = sim.start<Sketch>("server", [&](Sketch& self) {
      const int file = self.own(self.env.open("log", OpenMode::append));
      self.env.lock(file).or_throw("lock");
      found.push_back(self.read(file));
      self.env.sync_directory(".").or_throw("sync");
      self.env.write(file, "safe").or_throw("write");
      self.env.sync(file).or_throw("sync");
      self.env.write(file, "unsafe").or_throw("write");
    });
    server.crash(2);
    EXPECT_EQ(server.program<Sketch>(), nullptr);
    sim.run();
    EXPECT_EQ(server.restarts(), 1);
    EXPECT_EQ(found, (Lines{"end", "safeun"}));
  });
}

TEST(Crash, FindsAMissingSyncOfTheFileOrOfItsDirectory) {
  for (const auto care : {Journal::Care::none, Journal::Care::file}) {
    const Report report = explore("journal", durability(care), {}, {.folder = {}});
    ASSERT_EQ(report.failure, (Failure{Diagnosis::check_failed, "no entry is lost"})) << report;
    ASSERT_EQ(report.schedule.faults.size(), 1U) << report;
    EXPECT_EQ(report.schedule.faults[0].fault, Fault::crash);
  }
  const Report report =
      explore("journal", durability(Journal::Care::file_and_directory), {}, {.folder = {}});
  EXPECT_TRUE(report) << report;
}

TEST(Faults, EachSeedSwitchesSomeKindsOffAndNoneStrikesUnlessAllowed) {
  constexpr Fault allowed = Fault::all - Fault::disruptions;
  for (const FaultKind& kind : fault_kinds) {
    int seeds = 0;
    for (std::uint64_t seed = 0; seed < 1'000; ++seed) {
      seeds += Injector::from_seed(seed, allowed).may_inject(kind.fault) ? 1 : 0;
    }
    EXPECT_TRUE(has(allowed, kind.fault) ? seeds > 400 && seeds < 600 : seeds == 0) << kind.name;
  }
}

TEST(Faults, NoneStrikesWhileTheProgramsDrain) {
  const auto test = [](Simulation& sim) {
    start_echo(sim);
    sim.client().connect(port).send("a").expect("a");
    sim.run();
  };
  // The server's third opportunity is its read of the end, once the clients have been closed.
  for (const std::uint64_t chance : {2U, 3U}) {
    const Report report = replay("test", test, {1, {{Fault::reset, "server", chance}}});
    EXPECT_TRUE(report) << report;
    EXPECT_EQ(report.schedule.faults.size(), 3 - chance);
  }
}

TEST(Clients, OneThatDoesNotReadIsHeldBackAndOneThatAbortsResets) {
  expect_pass([](Simulation& sim) {
    Process& server = start_echo(sim);
    const std::string text(300'000, 'x');
    const Client& reader = sim.client().connect(port).send(text).expect(text);
    const Client& deaf = sim.client().connect(port).send_without_reading(text);
    sim.run_for(1s);
    EXPECT_TRUE(reader.finished());
    EXPECT_FALSE(deaf.finished());
    server.crash();
    sim.run();
    EXPECT_TRUE(deaf.lost());
  });
  const auto aborts = [](Simulation& sim) {
    start_echo(sim);
    sim.client().connect(port).sleep(1ms).abort();
    sim.run();
  };
  EXPECT_NE(replay("test", aborts, {}).timeline.text().find("read fd 4 -> ECONNRESET"),
            std::string::npos);
}

TEST(Clients, TakeRepliesInEveryWay) {
  expect_pass([](Simulation& sim) {
    start_echo(sim);
    Lines replies;
    const auto keep = [&](Client& client) { replies.emplace_back(client.reply()); };
    Client& client = sim.client().connect(port).send("abone\r\n2xyrest").shut_down();
    client.receive(2).then(keep).receive_until("\r\n").then(keep);
    client.then([&](Client& self) {
      self.receive([](std::string_view bytes) { return 1 + std::size_t(bytes.at(0) - '0'); });
    });
    client.then(keep).receive_to_end().then(keep);
    sim.run();
    EXPECT_EQ(replies, (Lines{"ab", "one\r\n", "2xy", "rest"}));
  });
}

TEST(Clients, OneThatIsCutOffSkipsToItsNextConnection) {
  expect_pass(
      [](Simulation& sim) {
        start_echo(sim);
        Lines steps;
        const auto note = [&](const char* step) {
          return [&steps, step](Client&) { steps.emplace_back(step); };
        };
        Client& client = sim.client().on_lost(note("lost"));
        client.connect(port).send("a").expect("a").then(note("first"));
        client.connect(port).send("b").expect("b").then(note("second"));
        sim.run();
        EXPECT_EQ(steps, (Lines{"lost", "second"}));
      },
      {{Fault::reset, "server", 1}});
}

TEST(Clients, MoreThanTheServerHasDescriptorsForAreServedInTheEnd) {
  const auto test = [](Simulation& sim) {
    const std::string text(sim.random().below(10'000), 'x');
    start_echo(sim, {.descriptor_limit = 6});
    for (int i = 0; i < 5; ++i) sim.client().connect(port).send(text).expect(text).close();
    sim.run();
  };
  const Report report = explore("crowd", test, {}, {.seeds = 100});
  EXPECT_TRUE(report) << report;
}

TEST(Processes, TalkToEachOtherWithDescriptorsOfTheirOwn) {
  expect_pass([](Simulation& sim) {
    start_echo(sim);
    std::string reply;
    sim.start<Sketch>("caller", [&](Sketch& self) {
      const int fd = self.own(self.env.connect({port}));
      EXPECT_EQ(fd, 3);
      self.env.send(fd, "ping").or_throw("send");
      self.on_readable(fd, [&](int ready) { reply += self.read(ready); });
    });
    sim.run();
    EXPECT_EQ(reply, "ping");
  });
}

TEST(Processes, RunOutOfDescriptorsAtTheirLimit) {
  expect_pass([](Simulation& sim) {
    sim.start<Sketch>({.name = "a", .edge_triggered = false, .descriptor_limit = 4},
                      [](Sketch& self) {
                        EXPECT_EQ(self.env.pipe().error(), std::errc::too_many_files_open);
                        EXPECT_EQ(self.own(self.env.listen({port}, 1)), 3);
                        EXPECT_EQ(self.env.connect({port}).error(), std::errc::too_many_files_open);
                      });
    sim.run();
  });
}

// A front end that hangs up on a client if it cannot have an answer from the echo server behind it.
TEST(Processes, AFaultIsToBlameWhenAnotherProcessLearnsOfItLate) {
  const auto front_end = [](Sketch& self) {
    self.on_readable(self.own(self.env.listen({port + 1}, 1)), [&self](int listener) {
      const int client = self.own(self.env.accept(listener));
      const int back_end = self.own(self.env.connect({port}));
      self.loop.after(20ms, [=, &self] {
        static_cast<void>(self.env.send(back_end, "a"));
        self.on_readable(back_end, [=, &self](int fd) {
          if (self.read(fd) == "a") static_cast<void>(self.env.send(client, "a"));
          self.loop.unwatch(fd);
          self.owned.resize(1);
        });
      });
    });
  };
  // The client comes while the back end is down, or once it is up again.
  for (const Duration arrival : {1ms, 50ms}) {
    expect_pass([&](Simulation& sim) {
      start_echo(sim).crash();
      sim.start<Sketch>("front", front_end);
      const Client& client = sim.client().sleep(arrival).connect(port + 1).expect("a");
      sim.run();
      EXPECT_EQ(client.lost(), arrival == 1ms);
    });
  }
}

TEST(Processes, AFaultIsToBlameForAPooledConnectionThatItBrokeLongAgo) {
  const auto test = [](bool crashes) {
    return [crashes](Simulation& sim) {
      Process& back_end = start_echo(sim);
      sim.start<Sketch>("front", [](Sketch& self) {
        const int pooled = self.own(self.env.connect({port}));
        self.on_readable(self.own(self.env.listen({port + 1}, 1)), [=, &self](int listener) {
          const Descriptor<Environment> client{self.env, self.env.accept(listener).or_throw("")};
          self.read(pooled);
        });
      });
      sim.run_for(1s);
      crashes ? back_end.crash() : (back_end.loop().stop(), back_end.interrupt());
      sim.client().sleep(1s).connect(port + 1).expect("a");
      sim.run();
    };
  };
  expect_pass(test(true));
  EXPECT_FALSE(replay("test", test(false), {}));
}

TEST(Processes, SeeWholeIterationsThroughAnHourOfTimers) {
  expect_pass([](Simulation& sim) {
    std::string calls;
    Process& server = sim.start<Sketch>("server", [&](Sketch& self) {
      self.loop.before_sleep([&] { calls += '['; });
      self.loop.after_sleep([&] { calls += ']'; });
      self.loop.every(1s, [&] { calls += 't'; });
    });
    sim.run_for(1h);
    std::string expected;
    for (int second = 0; second < 3'600; ++second) expected += "[]t";
    EXPECT_EQ(calls, expected + '[');

    server.loop().stop();
    server.interrupt();
    sim.run_for(0s);
    EXPECT_FALSE(server.is_up());
    sim.run();
  });
}

}  // namespace
}  // namespace ae::sim
