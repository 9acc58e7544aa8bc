// Compiled, not run, for each platform: every poller that it has, over its own system calls.
#include <string_view>

#include "real_pollers/default_loop.hpp"

static_assert(std::string_view{ae::DefaultPoller::name} == EXPECTED_POLLER);

void use_every_poller() {
  ae::for_each_poller<ae::RealSystem>([]<ae::Poller P>() {
    P poller{ae::real_system};
    std::vector<ae::Ready> batch;
    poller.change(0, ae::Mask::none, ae::Mask::both).or_throw("change");
    poller.poll(ae::forever, batch).or_throw("poll");
  });
}
