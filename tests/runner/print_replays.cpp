// Saves runs as text, replays them from that text and prints all of it, so that two compilers'
// outputs can be compared. It fails if a replay differs from its run, or a kind never struck.
#include <iostream>

#include "sim_poller/runner/saved_failure.hpp"
#include "tests/runner/programs.hpp"

namespace ae::sim {
namespace {

void chatter(Simulation& sim) {
  start_echo(sim);
  for (int i = 0; i < 4; ++i) {
    const std::string text(1 + sim.random().below(50), static_cast<char>('a' + i));
    sim.client().connect(port).send(text).expect(text).send("bye").expect("bye");
  }
  sim.start<Sketch>("caller", [](Sketch& self) {
    const int fd = self.own(self.env.connect({port}));
    for (const char* piece : {"one", "two"}) static_cast<void>(self.env.send(fd, piece));
  });
  sim.run();
}

bool replays_alike(const Test& test, const Outcome& original) {
  const Failure failure = original.failure.value_or(Failure{});
  const std::string saved = to_text({"run", original.schedule}, name_of(failure.diagnosis));
  const Report again = replay("run", test, parse_saved_failure(saved).schedule);
  std::cout << saved << again << again.timeline.trace_json();
  return again.failure == original.failure && again.timeline.events() == original.timeline.events();
}

bool all_replay_alike() {
  const Test careless = durability(Journal::Care::none);
  const Report shrunk = explore("careless", careless, {}, {.folder = {}});
  if (shrunk || !replays_alike(careless, shrunk)) return false;

  Fault struck = Fault::none;
  for (const Test& test : {Test{chatter}, careless}) {
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
      const auto run =
          Simulation::once(test, Injector::from_seed(seed, Fault::all), {}, Recording::on);
      if (!replays_alike(test, run)) return false;
      for (const Injection& injection : run.schedule.faults) struck |= injection.fault;
    }
  }
  return struck == Fault::all;
}

}  // namespace
}  // namespace ae::sim

int main() { return ae::sim::all_replay_alike() ? 0 : 1; }
