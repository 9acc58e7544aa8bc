#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <vector>

#include "ae/concepts.hpp"
#include "sim_poller/kernel.hpp"

// Any Poller and any Clock behind one type each, so that a property is compiled once and still runs
// on types that it has never seen. Copies refer to the same poller or clock.
namespace ae::properties {

struct AnyPoller {
  static constexpr const char* name = "any";
  std::function<Result<>(int fd, Mask before, Mask after)> change;
  std::function<Result<>(Timeout timeout, std::vector<Ready>& batch)> poll;
};

template <bool steady>
struct AnyClock {
  static constexpr bool is_steady = steady;
  std::function<Instant()> now;
};

template <class P>
concept SimulatedPoller = Poller<P> && std::constructible_from<P, sim::Kernel&>;

template <class C>
concept SimulatedClock = Clock<C> && std::constructible_from<C, sim::Kernel&>;

// How to make one poller and one clock on a simulated kernel.
struct Parts {
  AnyPoller (*poller)(sim::Kernel&);
  std::function<Instant()> (*clock)(sim::Kernel&);
  bool clock_is_steady;
};

template <SimulatedPoller P, SimulatedClock C>
constexpr Parts parts_of() {
  const auto make_poller = [](sim::Kernel& kernel) {
    const auto poller = std::make_shared<P>(kernel);
    return AnyPoller{
        [poller](int fd, Mask before, Mask after) { return poller->change(fd, before, after); },
        [poller](Timeout timeout, auto& batch) { return poller->poll(timeout, batch); }};
  };
  const auto make_clock = [](sim::Kernel& kernel) -> std::function<Instant()> {
    return [clock = std::make_shared<C>(kernel)] { return clock->now(); };
  };
  return {make_poller, make_clock, C::is_steady};
}

}  // namespace ae::properties
