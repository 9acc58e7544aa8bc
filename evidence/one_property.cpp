// Runs a property that classic_bugs.py compiles in, on epoll and kqueue, without the checker.
#include <gtest/gtest.h>

#include "ae/clocks.hpp"
#include "properties/suite/under_test.hpp"
#include "real_pollers/epoll.hpp"
#include "real_pollers/kqueue.hpp"

int main(int argc, char** argv) {
  using namespace ae;
  using properties::parts_of;
  using sim::Kernel;
  testing::InitGoogleTest(&argc, argv);
  properties::set_configurations_under_test(
      {{"epoll_monotonic", nullptr, parts_of<EpollPoller<Kernel>, MonotonicClock<Kernel>>()},
       {"kqueue_wall", nullptr, parts_of<KqueuePoller<Kernel>, WallClock<Kernel>>()}});
  return RUN_ALL_TESTS();
}
