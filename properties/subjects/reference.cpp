#include "properties/subjects/reference.hpp"

#include "properties/subjects/reference_subject.hpp"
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

}  // namespace

std::vector<Configuration> reference_configurations() {
  using sim::Kernel;
  return with_both_clocks<EpollPoller<Kernel>, sim::SimPoller, FreeBsdKqueuePoller,
                          EvportPoller<Kernel>, PollPoller<Kernel>, SelectPoller<Kernel>>();
}

}  // namespace ae::properties
