#pragma once

#include <functional>
#include <vector>

#include "ae/event_loop.hpp"
#include "properties/subjects/parts.hpp"
#include "properties/subjects/reference.hpp"
#include "sim_poller/kernel.hpp"

// The pollers and clocks that this program tests, and how a property reaches them.
namespace ae::properties {

inline constexpr int set_size = 1024;  // which select can hold

// All that `run_suite` was given, unless AE_POLLER has picked among them.
const std::vector<Configuration>& configurations_under_test();
void set_configurations_under_test(std::vector<Configuration> configurations);

void on_each_simulated_kernel(const std::function<void(sim::Kernel&, const Parts&)>& property);

// Inside a RapidCheck property, calls `property(kernel, poller, clock)` for each configuration,
// on a fresh simulated kernel. A failure names the configuration.
void on_each_configuration(const auto& property) {
  on_each_simulated_kernel([&](sim::Kernel& kernel, const Parts& parts) {
    if (parts.clock_is_steady) {
      property(kernel, parts.poller(kernel), AnyClock<true>{parts.clock(kernel)});
    } else {
      property(kernel, parts.poller(kernel), AnyClock<false>{parts.clock(kernel)});
    }
  });
}

// A new socket that is ready in those directions and no other, and stays so.
int socket_ready_for(sim::Kernel& kernel, Mask ready);

}  // namespace ae::properties
