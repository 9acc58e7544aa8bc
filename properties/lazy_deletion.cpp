// TIME-10  An ended timer never fires, though it is due in the same pass or deleted itself.
// TIME-11  Deleting succeeds once.
// FINAL-2  A finalizer never runs inside the call that deletes its timer,
// NEST-4   nor while that timer's callback is running,
// FINAL-3  but it has run by the end of the next pass.
//
// Deleting only marks a timer. Whoever deletes it may still be using what its finalizer frees.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::lazy_deletion {
namespace {

using namespace std::chrono_literals;

// A periodic timer whose callback deletes a timer.
struct Deleter {
  Duration period;
  std::size_t victim;  // counted on from itself, round the list
  bool then_nests;     // it goes on to run a pass of its own
};

void showValue(const Deleter& timer, std::ostream& out) {
  out << "{every " << timer.period.count() << "us deletes "
      << (timer.victim == 0 ? "itself" : "the timer " + std::to_string(timer.victim) + " on")
      << (timer.then_nests ? ", then runs a pass}" : "}");
}

struct History {
  TimerId id{};
  bool is_running = false;
  bool is_deleted = false;
  int deletions_accepted = 0;
  int finalizations = 0;
  bool fired_once_deleted = false;
  bool finalized_while_in_use = false;
};

RC_GTEST_PROP(Timers, DeletionIsLazyAndFinal, ()) {
  const auto timers =
      *gen::few(rc::gen::construct<Deleter>(gen::durations_up_to(5ms),
                                            gen::between<std::size_t>(0, 3), gen::flags()))
           .as("Timers");
  const auto pauses = *gen::few(gen::durations_up_to(5ms)).as("The pause before each pass");
  const auto is_risky = [](const Deleter& timer) { return timer.victim == 0 && timer.then_nests; };
  RC_CLASSIFY(std::ranges::any_of(timers, is_risky), "a timer deletes itself, then nests");

  on_each_configuration([&](sim::Kernel& kernel, Poller auto poller, Clock auto clock) {
    std::vector<History> histories(timers.size());
    bool is_nested = false;
    EventLoop loop{poller, clock, set_size};
    const auto run_a_pass = [&] { loop.run_once(Run::timers | Run::dont_wait).or_throw("pass"); };
    for (std::size_t i = 0; i < timers.size(); ++i) {
      History& self = histories[i];
      History& victim = histories[(i + timers[i].victim) % timers.size()];
      const auto callback = [&, timer = timers[i]](TimerId) -> Again {
        self.fired_once_deleted |= self.is_deleted;
        self.is_running = true;
        if (loop.cancel(victim.id)) ++victim.deletions_accepted;
        victim.is_deleted = true;
        if (timer.then_nests && !std::exchange(is_nested, true)) {
          run_a_pass();
          is_nested = false;
        }
        self.is_running = false;
        return timer.period;
      };
      self.id = loop.add_timer(timers[i].period, callback, [&self] {
        self.finalized_while_in_use |= self.is_running || !self.is_deleted;
        ++self.finalizations;
      });
    }

    for (const Duration pause : pauses) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): callbacks change the original
      const std::vector<History> before = histories;
      kernel.sleep(pause);
      run_a_pass();
      for (std::size_t i = 0; i < timers.size(); ++i) {
        const History& timer = histories[i];
        RC_ASSERT_FALSE(timer.fired_once_deleted);
        RC_ASSERT_FALSE(timer.finalized_while_in_use);
        RC_ASSERT(timer.deletions_accepted == (timer.is_deleted ? 1 : 0));
        if (before[i].is_deleted) RC_ASSERT(timer.finalizations == 1);
      }
    }
  });
}

}  // namespace
}  // namespace ae::properties::lazy_deletion
