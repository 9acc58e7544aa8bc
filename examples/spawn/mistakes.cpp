// The five mistakes again, in a C program that was not written for the simulator. Each has to be
// caught within 1,000 seeds, and the server without it has to pass the same test 10,000 times.
#include "examples/mistakes/lesson.hpp"

using namespace std::chrono_literals;
using ae::sim::Diagnosis;
using ae::sim::Fault;
using ae::sim::Rules;
using ae::sim::Simulation;

namespace {

constexpr std::uint16_t port = 7000;

void two_requests(Simulation& sim) {
  const std::string first(600, 'a');
  const std::string second(600, 'b');
  sim.client().connect(port).send(first).sleep(1ms).send(second).expect(first + second);
}

void a_deadline(Simulation& sim) { sim.client().connect(port).send("hi").expect("hi", 10ms); }

void a_slow_reader(Simulation& sim) {
  sim.client().connect(port).send("hi").sleep(1s).expect("hi");
}

void a_storm_now_and_then(Simulation& sim) {
  const int clients = sim.random().below(20) == 0 ? 1'100 : 4;
  for (int i = 0; i < clients; ++i) sim.client().connect(port).send("hi").expect("hi");
}

void a_visit(Simulation& sim) { sim.client().connect(port).send("hello").expect("hello").close(); }

int teach(const std::string& mistake, Diagnosis expected, void (*clients)(Simulation&),
          const Rules& rules = {}) {
  const auto test_of = [clients](const std::string& argument) {
    return [clients, argument](Simulation& sim) {
      sim.spawn("server", {SERVER, std::to_string(port), argument});
      clients(sim);
      sim.run();
    };
  };
  return lesson("c_" + mistake, expected, test_of(mistake), test_of("none"), rules);
}

}  // namespace

int main() {
  const Rules punctual{.faults = Fault::all - Fault::delays - Fault::no_descriptors};
  int failures = teach("read_once", Diagnosis::blocks_for_ever, two_requests);
  failures += teach("no_delay", Diagnosis::check_failed, a_deadline, punctual);
  failures += teach("zero_timeout", Diagnosis::busy_loop, a_slow_reader, {.spin_limit = 1'000});
  failures += teach("capped_batch", Diagnosis::blocks_for_ever, a_storm_now_and_then);
  failures += teach("timer_leak", Diagnosis::timers_piling_up, a_visit, {.spare_timers = 0});
  return failures;
}
