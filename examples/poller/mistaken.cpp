// A deliberately wrong poller, which the suite catches. It reports reading and writing as two
// entries, as kqueue does, and as Redis's poller for kqueue did until 2021.
#include <vector>

#include "ordered_poller.hpp"
#include "properties/properties.hpp"

using ae::sim::Kernel;

class SplittingPoller : public OrderedPoller<Kernel> {
 public:
  static constexpr const char* name = "splitting";

  using OrderedPoller::OrderedPoller;

  ae::Result<> poll(ae::Timeout timeout, std::vector<ae::Ready>& batch) {
    std::vector<ae::Ready> merged;
    const ae::Result<> polled = OrderedPoller::poll(timeout, merged);
    for (const auto [fd, ready] : merged) {
      for (const ae::Mask direction : {ae::Mask::readable, ae::Mask::writable}) {
        if (has(ready, direction)) batch.push_back({fd, direction});
      }
    }
    return polled;
  }
};

int main(int argc, char** argv) {
  using namespace ae::properties;
  return run_suite(argc, argv, with_both_clocks<SplittingPoller>());
}
