#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ae/clocks.hpp"
#include "properties/subjects/interpreter.hpp"
#include "properties/subjects/reference.hpp"
#include "properties/subjects/reference_api.hpp"
#include "properties/subjects/sim_world.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Our own loop, in this process, over the kernel of a fresh `W` for each scenario.
template <class P, class C, class W>
class ReferenceSubject final : public Subject {
 public:
  static std::unique_ptr<Subject> make() {
    return std::make_unique_for_overwrite<ReferenceSubject>();
  }

  [[nodiscard]] Dialect declared_dialect() const override { return dialect_of(api_); }

  Trace run(const Scenario& scenario, const Dialect& dialect) override {
    W world{scenario.seed, scenario.steps};
    Functions::use(world.kernel());
    interpret(scenario.steps, api_, dialect, world, buffer_);
    return buffer_.trace();
  }

 private:
  using Functions =
      ReferenceApi<P, C, std::remove_reference_t<decltype(std::declval<W>().kernel())>>;

  Api api_ = Functions::functions();
  TraceBuffer buffer_;
};

// Our loop with that poller and that clock, on the simulated kernel.
template <SimulatedPoller P, SimulatedClock C>
Configuration configuration(std::string name = P::name +
                                               std::string{C::is_steady ? "_monotonic" : "_wall"}) {
  return {std::move(name), &ReferenceSubject<P, C, SimWorld>::make, parts_of<P, C>()};
}

template <SimulatedPoller... P>
std::vector<Configuration> with_both_clocks() {
  std::vector<Configuration> all;
  (all.insert(all.end(), {configuration<P, MonotonicClock<sim::Kernel>>(),
                          configuration<P, WallClock<sim::Kernel>>()}),
   ...);
  return all;
}

}  // namespace ae::properties
