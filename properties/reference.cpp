#include "properties/reference.hpp"

#include "ae/clocks.hpp"
#include "properties/interpreter.hpp"
#include "properties/reference_api.hpp"
#include "properties/sim_world.hpp"
#include "real_pollers/epoll.hpp"
#include "sim_poller/sim_poller.hpp"

namespace ae::properties {
namespace {

// Runs in this process.
template <class P, class C>
class Reference final : public Subject {
 public:
  [[nodiscard]] Dialect declared_dialect() const override { return dialect_of(api_); }

  Trace run(const Scenario& scenario, const Dialect& dialect) override {
    SimWorld world{scenario.seed, scenario.steps};
    Functions::use(world.kernel());
    interpret(scenario.steps, api_, dialect, world, buffer_);
    return buffer_.trace();
  }

 private:
  using Functions = ReferenceApi<P, C, sim::Kernel>;

  Api api_ = Functions::functions();
  TraceBuffer buffer_;
};

template <class P, class C>
std::unique_ptr<Subject> make() {
  return std::make_unique_for_overwrite<Reference<P, C>>();
}

template <class P>
void add_with_both_clocks(std::vector<Configuration>& all) {
  all.push_back({std::string{P::name} + "_monotonic", &make<P, MonotonicClock<sim::Kernel>>});
  all.push_back({std::string{P::name} + "_wall", &make<P, WallClock<sim::Kernel>>});
}

}  // namespace

std::vector<Configuration> reference_configurations() {
  std::vector<Configuration> all;
  add_with_both_clocks<EpollPoller<sim::Kernel>>(all);
  add_with_both_clocks<sim::SimPoller>(all);
  return all;
}

}  // namespace ae::properties
