#include "properties/suite/under_test.hpp"
#include "properties/suite/rapidcheck.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "properties/suite/generators.hpp"

namespace ae::properties {
namespace {

std::vector<Configuration> chosen_configurations;

}  // namespace

const std::vector<Configuration>& configurations_under_test() {
  if (chosen_configurations.empty()) {
    throw std::logic_error("there is nothing to test: main has to call ae::properties::run_suite");
  }
  return chosen_configurations;
}

void set_configurations_under_test(std::vector<Configuration> configurations) {
  chosen_configurations = std::move(configurations);
}

void on_each_simulated_kernel(const std::function<void(sim::Kernel&, const Parts&)>& property) {
  constexpr std::size_t quick_to_fill = 64;
  const auto seed =
      *gen::between<std::uint64_t>(0, 999).as("The kernel's seed, which orders each batch");
  const std::vector<Configuration>& all = configurations_under_test();
  const auto is_simulated = [](const Configuration& each) { return each.parts.has_value(); };
  RC_CLASSIFY(std::ranges::none_of(all, is_simulated), "not run: it needs the simulated kernel");
  for (const Configuration& configuration : all) {
    if (!is_simulated(configuration)) continue;
    sim::Kernel kernel{{.seed = seed, .buffer_bytes = quick_to_fill}};
    try {
      property(kernel, *configuration.parts);
    } catch (...) {
      RC_LOG("This was on " + configuration.name + ".");
      throw;
    }
  }
}

int socket_ready_for(sim::Kernel& kernel, Mask ready) {
  const auto [ours, peer] = kernel.socket_pair().or_throw("opening a socket");
  if (has(ready, Mask::readable)) kernel.write(peer, "x").or_throw("sending to a socket");
  while (!has(ready, Mask::writable) && has(kernel.readiness(ours), Events::out)) {
    kernel.write(ours, "until it is full").or_throw("filling a socket");
  }
  return ours;
}

}  // namespace ae::properties
