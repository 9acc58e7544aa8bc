// The same server through short writes, resets, stalls and crashes, on a thousand seeds.
#include <iostream>

#include "echo.hpp"
#include "sim_poller/runner/explore.hpp"

int main() {
  const auto report = ae::sim::explore("echo", [](ae::sim::Simulation& sim) {
    sim.start<Echo>("server", std::uint16_t{7007}, [](std::size_t) {});
    sim.client("alice").connect(7007).send("hello").expect("hello").close();
    sim.client("bob").connect(7007).send("goodbye").shut_down().expect("goodbye").expect_end();
    sim.run();
  });
  std::cout << report;
  return report ? 0 : 1;
}
