// CLOCK-1  On a steady clock, setting the date moves no timer.
// CLOCK-2  When a wall clock steps back, every timer fires. A forward step only makes timers due.
// CLOCK-3  That is so for any backward step that the loop can see, however small,
// CLOCK-4  and the loop notices it before it sleeps.
//
// Firing early is the lesser harm: otherwise every timer would stall for as long as the step.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <set>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::skew_reset {
namespace {

using namespace std::chrono_literals;

// Time passes, and then somebody sets the date.
struct Skew {
  Duration after;
  Duration size;
  bool is_backward;

  [[nodiscard]] Duration step() const { return is_backward ? -size : size; }
};

void showValue(const Skew& skew, std::ostream& out) {
  out << "{after " << skew.after.count() << "us, by " << skew.step().count() << "us}";
}

RC_GTEST_PROP(Timers, ABackwardStepOfTheWallClockFiresEveryTimer, ()) {
  const auto periods = *gen::few(gen::durations_up_to(1h)).as("The timers' periods");
  const auto skews = *gen::few(rc::gen::construct<Skew>(gen::durations_up_to(1s),
                                                        gen::durations_up_to(2h), gen::flags()))
                          .as("Steps of the date, each followed by an iteration");
  const auto is_seen = [](const Skew& skew) { return skew.after + skew.step() < 0us; };
  RC_CLASSIFY(std::ranges::any_of(skews, is_seen), "the wall clock reads lower than before");

  on_each_configuration([&](sim::Kernel& kernel, Poller auto poller, Clock auto clock) {
    std::set<std::size_t> fired;
    std::vector<Instant> deadlines;
    EventLoop loop{poller, clock, set_size};
    for (std::size_t i = 0; i < periods.size(); ++i) {
      deadlines.push_back(clock.now() + periods[i]);
      loop.every(periods[i], [&, i] { fired.insert(i); });
    }

    for (const Skew& skew : skews) {
      const Instant last_seen = clock.now();
      kernel.sleep(skew.after);
      const Instant before_the_step = clock.now();
      kernel.step_wall_clock(skew.step());
      const Instant now = clock.now();
      if (clock.is_steady) RC_ASSERT(now - before_the_step == 0us);

      std::set<std::size_t> due;
      for (std::size_t i = 0; i < periods.size(); ++i) {
        if (now < last_seen || now >= deadlines[i]) due.insert(i);
      }
      fired.clear();

      loop.run_once(Run::timers | when(due.empty(), Run::dont_wait)).or_throw("poll");

      const Duration slept = clock.now() - now;
      RC_ASSERT(slept == 0us);
      RC_ASSERT(fired == due);
      for (const std::size_t i : fired) deadlines[i] = now + periods[i];
    }
  });
}

}  // namespace
}  // namespace ae::properties::skew_reset
