// Compiled, not run, for each platform: every poller that it has, over its own system calls.
#include <concepts>

#include "real_pollers/default_loop.hpp"

#ifdef EXPECTED_DEFAULT
static_assert(std::same_as<ae::DefaultPoller, ae::EXPECTED_DEFAULT<ae::RealSystem>>);
#endif
#ifdef EXPECT_KQUEUE
static_assert(ae::KqueueSystem<ae::RealSystem>);
#endif

void use_every_poller() {
  ae::for_each_poller<ae::RealSystem>([]<ae::Poller P>() {
    P poller{ae::real_system};
    std::vector<ae::Ready> batch;
    poller.change(0, ae::Mask::none, ae::Mask::both).or_throw("change");
    poller.poll(ae::forever, batch).or_throw("poll");
  });
}
