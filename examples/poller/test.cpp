// The whole suite on a poller and a clock of your own, and one property more.
#include <algorithm>
#include <vector>

#include "ordered_poller.hpp"
#include "properties/properties.hpp"
#include "uptime_clock.hpp"

using namespace ae::properties;
using ae::sim::Kernel;

RC_GTEST_PROP(OrderedPoller, TheLowestDescriptorIsServedFirst, ()) {
  const auto readiness = *gen::few(gen::directions()).as("What each socket is ready for");
  RC_CLASSIFY(readiness.size() > 1, "there is an order to keep");

  on_each_configuration([&](Kernel& kernel, ae::Poller auto poller, ae::Clock auto clock) {
    std::vector<int> served;
    const auto serve = [&](int fd, ae::Mask) { served.push_back(fd); };
    ae::EventLoop loop{poller, clock, set_size};
    for (const ae::Mask ready : readiness) {
      loop.watch(socket_ready_for(kernel, ready), ae::Mask::both, serve).or_throw("watch");
    }
    loop.run_once().or_throw("poll");
    RC_ASSERT(served.size() == readiness.size());
    RC_ASSERT(std::ranges::is_sorted(served));
  });
}

int main(int argc, char** argv) {
  return run_suite(argc, argv, {configuration<OrderedPoller<Kernel>, UptimeClock<Kernel>>()});
}
