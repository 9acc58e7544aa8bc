#include <iostream>

#include "shout.hpp"
#include "sim_poller/runner/explore.hpp"

int main() {
  const auto report = ae::sim::explore("shout", [](ae::sim::Simulation& sim) {
    sim.start<Shout>("server");
    sim.client("alice").connect(7000).send("hello\n").expect("HELLO\n").close();
    sim.run();
  });
  std::cout << report;
  return report ? 0 : 1;
}
