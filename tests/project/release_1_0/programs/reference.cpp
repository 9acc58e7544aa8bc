// The names in the tables of 1.0's manual, and the fragments that it shows outside a whole program.
#include <iostream>
#include <memory>

#include "ae/clocks.hpp"
#include "ae/concepts.hpp"
#include "ae/system.hpp"
#include "ae/wait.hpp"
#include "echo.hpp"
#include "real_pollers/default_loop.hpp"
#include "real_pollers/pollers.hpp"
#include "resp/reply_writer.hpp"
#include "resp/request_reader.hpp"
#include "sim_poller/kernel.hpp"
#include "sim_poller/runner/explore.hpp"
#include "sim_poller/sim_poller.hpp"

using namespace std::chrono_literals;
using ae::Mask;
using ae::Run;
using namespace ae::sim;

static void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

// docs/pollers.md
static_assert(ae::Poller<ae::EpollPoller<ae::RealSystem, ae::Trigger::edge>>);
static_assert(ae::Poller<ae::SelectPoller<ae::RealSystem>> && ae::Poller<SimPoller>);
static_assert(ae::Poller<ae::KqueuePoller<Kernel>> && ae::Poller<ae::EvportPoller<Kernel>>);
static_assert(ae::Clock<ae::MonotonicClock<Kernel>> && ae::Clock<ae::WallClock<Kernel>>);

// docs/cpp.md
static void use_the_loop() {
  require(ae::with_poller<ae::RealSystem>("poll", []<class P>() {}), "with_poller");
  ae::EventLoop<ae::PollPoller<ae::RealSystem>, ae::DefaultClock> loop{ae::real_system, 1024};
  const ae::FdPair pair = ae::real_system.socket_pair().or_throw("socket_pair");
  const ae::Descriptor first{ae::real_system, pair.first}, second{ae::real_system, pair.second};
  require(*ae::wait(ae::real_system, pair.first, Mask::writable, 1s) == Mask::writable, "wait");

  int calls = 0;
  const ae::FileHandler handler = [&](int, Mask) { ++calls; };
  loop.watch(pair.first, Mask::both | Mask::barrier, handler).or_throw("watch");
  require(loop.watched(pair.first) == (Mask::both | Mask::barrier), "watched");
  require(loop.resize(2048) && loop.set_size() == 2048, "resize");
  const ae::Result<> refused = loop.watch(2048, Mask::readable, handler);
  require(!refused && refused.error() == std::errc::result_out_of_range, "error");

  loop.before_sleep([&] { ++calls; });
  loop.after_sleep({});
  loop.set_dont_wait(true);
  const ae::TimerId periodic = loop.every(1h, [] {});
  loop.add_timer(0ms, [](ae::TimerId) { return ae::no_more; }, [] {});
  require(loop.timer_count() == 2 && loop.reschedule(periodic, 2h), "reschedule");
  const ae::Instant start = loop.now();
  const auto all = Run::files | Run::timers | Run::dont_wait | Run::before_sleep | Run::after_sleep;
  require(*loop.run_once(all) == 2 && calls == 2 && loop.now() >= start, "run_once");
  require(loop.cancel(periodic) && !loop.stopping(), "cancel");
  loop.unwatch(pair.first, Mask::writable);
  loop.unwatch(pair.first);
}

// docs/simulator.md
static void use_the_kernel() {
  Kernel kernel{Options{.seed = 1,
                        .first_descriptor = 5,
                        .descriptor_limit = 100,
                        .buffer_bytes = 10,
                        .monotonic_start = ae::Instant{2h},
                        .wall_start = ae::Instant{9h}}};
  kernel.schedule(1s, [](Kernel& self) { self.interrupt(); });
  kernel.step_wall_clock(-1h);
  Loop loop{kernel, 100};
  require(*loop.run_once() == 0 && kernel.wall_time() == ae::Instant{8h + 1s}, "schedule");
  require(loop.run_once().error() == blocks_forever && blocks_forever != not_modelled, "for ever");
  static_assert(std::has_virtual_destructor_v<Supervisor>);
  static_assert(requires { &Kernel::lose_unsynced; });
}

// docs/simulation.md
static void script(Simulation& sim) {
  const auto tick = [](std::size_t) {};
  Process& server = sim.start<Echo>(
      ProcessOptions{.name = "server", .edge_triggered = false, .descriptor_limit = 64},
      std::uint16_t{7007}, tick);
  sim.start_with({.name = "spare"}, [=](ae::Environment& env) {
    return std::make_unique<Echo>(env, std::uint16_t{7008}, tick);
  });
  sim.always("time goes forward", [&] { return sim.elapsed() >= 0s; });
  sim.note("seed " + std::to_string(sim.seed()) + ", " + std::to_string(sim.random().below(9)));
  Client& client = sim.client("alice").on_lost([](Client&) {});
  client.connect(7007).send("abc\n").receive(1).receive_until("\n").then(
      [&](Client& self) { sim.check(self.reply() == "bc\n", "the rest of the line comes back"); });
  client.send_without_reading("de").sleep(1ms).expect("d", 1h);
  client.receive([](std::string_view bytes) -> std::optional<std::size_t> {
    if (bytes.empty()) return std::nullopt;
    return 1;
  });
  client.shut_down().receive_to_end().close().connect(7008).abort();
  sim.run_clients();
  sim.stop_faults();
  sim.run_for(1s);
  const auto restarts = server.restarts();
  server.interrupt();
  server.crash(0);
  sim.check(!server.is_up() && server.program<Echo>() == nullptr, "it is down");
  sim.run_for(1s);
  sim.check(server.restarts() == restarts + 1 && sim.kernel().disk().empty(), "it is back");
  sim.run();
}

static void use_the_runner() {
  for (const Fault kind :
       {Fault::latency, Fault::stall, Fault::short_read, Fault::short_write, Fault::small_buffers,
        Fault::nagle, Fault::interrupt, Fault::spurious_readiness, Fault::clock_forward,
        Fault::clock_back, Fault::reset, Fault::refusal, Fault::no_descriptors, Fault::disk_error,
        Fault::crash, Fault::none, Fault::clock_steps, Fault::disruptions,
        Fault::all - Fault::delays - Fault::no_descriptors}) {
    const Rules rules{.faults = kind,
                      .patience = 1min,
                      .time_limit = 24h,
                      .spin_limit = 10'000,
                      .spare_timers = 2};
    const Report report =
        explore("script", script, rules, {.seeds = 10, .first_seed = 3, .folder = {}});
    if (!report) std::cout << report;
    require(!report.failure, "explore");
  }
  require(!explore_bytes("script", script, "any bytes").failure, "explore_bytes");
  const Report failed = replay("empty", [](Simulation& sim) { sim.check(false, "no"); }, {});
  require(failed.failure->diagnosis == Diagnosis::check_failed, "diagnosis");
  require(failed.failure->message == "no", "message");
}

// docs/server.md
static void use_the_parser() {
  using namespace ae::resp;
  RequestReader reader;  // one for each connection
  Batch batch;
  Buffer output;
  ReplyWriter reply{output};
  for (std::string_view input : {"ECHO a\r\n*2\r\n$4\r\nEC", "HO\r\n$1\r\nb\r\n*x\r\n"}) {
    while (reader.read(input, batch)) {
      for (const Request request : batch) reply.bulk(request.back());
    }
  }
  if (reader.error()) reply.error("ERR " + reader.error()->message());
  require(
      output.view() == "$1\r\na\r\n$1\r\nb\r\n-ERR Protocol error: invalid multibulk length\r\n",
      "replies");
}

int main() {
  use_the_loop();
  use_the_kernel();
  use_the_runner();
  use_the_parser();
}
