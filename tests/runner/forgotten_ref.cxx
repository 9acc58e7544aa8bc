// This must not compile, and the compiler has to say why.
#include "sim_poller/runner/simulation.hpp"

struct Counter {
  Counter(ae::Environment& environment, int& count);
};

void test(ae::sim::Simulation& sim, int& count) { sim.start<Counter>("counter", count); }
