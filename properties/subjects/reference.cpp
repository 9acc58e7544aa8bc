#include "properties/subjects/reference.hpp"

#include "ae/clocks.hpp"
#include "properties/subjects/reference_subject.hpp"
#include "properties/subjects/sim_world.hpp"
#include "real_pollers/pollers.hpp"
#include "sim_poller/sim_poller.hpp"

namespace ae::properties {
namespace {

// On a kqueue that refuses a pipe with no reader, which is the harder case.
struct FreeBsdKqueuePoller : KqueuePoller<sim::Kernel> {
  explicit FreeBsdKqueuePoller(sim::Kernel& kernel) : KqueuePoller(kernel) {
    kernel.imitate(sim::KqueueOf::freebsd);
  }
};

template <class P>
void add_with_both_clocks(std::vector<Configuration>& all) {
  const std::string poller = P::name;
  all.push_back(
      {poller + "_monotonic", &ReferenceSubject<P, MonotonicClock<sim::Kernel>, SimWorld>::make});
  all.push_back({poller + "_wall", &ReferenceSubject<P, WallClock<sim::Kernel>, SimWorld>::make});
}

}  // namespace

std::vector<Configuration> reference_configurations() {
  std::vector<Configuration> all;
  add_with_both_clocks<EpollPoller<sim::Kernel>>(all);
  add_with_both_clocks<sim::SimPoller>(all);
  add_with_both_clocks<FreeBsdKqueuePoller>(all);
  add_with_both_clocks<EvportPoller<sim::Kernel>>(all);
  add_with_both_clocks<PollPoller<sim::Kernel>>(all);
  add_with_both_clocks<SelectPoller<sim::Kernel>>(all);
  return all;
}

}  // namespace ae::properties
