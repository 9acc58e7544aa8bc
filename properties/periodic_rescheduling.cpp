// TIME-8   A callback's result re-arms its timer, counting from when the callback returned.
// TIME-3   A timer does not fire before that deadline,
// TIME-4   does fire in the first pass that begins after it,
// TIME-6   and fires at most once in a pass: missed periods are not made up.
// SLEEP-2  The loop sleeps no longer than until the earliest deadline,
// SLEEP-3  and no shorter.
//
// So periods drift, and a slow or eager timer never starves the descriptors.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::periodic_rescheduling {
namespace {

using namespace std::chrono_literals;

struct Periodic {
  Duration period;
  Duration work;  // how long its callback takes
};

void showValue(const Periodic& timer, std::ostream& out) {
  out << "{every " << timer.period.count() << "us works for " << timer.work.count() << "us}";
}

RC_GTEST_PROP(Timers, APeriodStartsWhenTheCallbackReturns, ()) {
  const auto timers = *gen::few(rc::gen::construct<Periodic>(gen::durations_up_to(50ms),
                                                             gen::durations_up_to(10ms)))
                           .as("Timers");
  const auto stalls = *gen::few(gen::durations_up_to(100ms)).as("The stall before each iteration");
  const auto overruns = [](const Periodic& timer) { return timer.work >= timer.period; };
  RC_CLASSIFY(std::ranges::any_of(timers, overruns), "a callback outlasts its period");

  on_each_configuration([&](sim::Kernel& kernel, Poller auto poller, Clock auto clock) {
    const auto now = [&, start = clock.now()] { return clock.now() - start; };
    std::vector<Duration> deadlines;
    std::vector<std::vector<Duration>> firings;  // of each timer, in this iteration
    Duration woke{};
    EventLoop loop{poller, clock, set_size};
    loop.after_sleep([&] { woke = now(); });
    for (std::size_t i = 0; i < timers.size(); ++i) {
      deadlines.push_back(timers[i].period);
      loop.add_timer(timers[i].period, [&, i](TimerId) -> Again {
        firings[i].push_back(now());
        if (firings[i].size() > 1) return no_more;  // or a faulty pass would never end
        kernel.sleep(timers[i].work);
        deadlines[i] = now() + timers[i].period;
        return timers[i].period;
      });
    }

    for (const Duration stall : stalls) {
      kernel.sleep(stall);
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): callbacks change the original
      const std::vector<Duration> due = deadlines;
      const Duration should_wake = std::max(now(), std::ranges::min(due));
      firings.assign(timers.size(), {});

      loop.run_once().or_throw("poll");

      RC_ASSERT(woke >= should_wake);
      RC_ASSERT(woke < should_wake + 1ms);  // epoll and poll count in milliseconds
      for (std::size_t i = 0; i < timers.size(); ++i) {
        RC_ASSERT(firings[i].size() <= 1U);
        if (due[i] <= woke) RC_ASSERT(firings[i].size() == 1U);
        for (const Duration fired : firings[i]) RC_ASSERT(fired >= due[i]);
      }
    }
  });
}

}  // namespace
}  // namespace ae::properties::periodic_rescheduling
