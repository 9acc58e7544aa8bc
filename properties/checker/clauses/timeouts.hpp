#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "properties/checker/unit.hpp"
#include "properties/scenario/trace_text.hpp"

namespace ae::properties::checker {

// "The timeout": SLEEP, with HOOK-3 and HOOK-4.
class Timeouts : public Unit {
 public:
  using Unit::Unit;

  void on(const HookCalled& call) {
    if (call.which != Sleep::before) return;
    before_hook_.resize(model.iterations.size());
    before_hook_.back() = bounds();
  }

  void on(const IterationPolls& poll) {
    const Iteration& iteration = model.iteration();
    const Micros timeout = poll.timeout;
    const TimeText slept{timeout};
    const bool at_once = timeout == Micros::zero();
    if (iteration.has(dont_wait)) {
      judge.expect("SLEEP-1", at_once, "with AE_DONT_WAIT, the loop asked to sleep {}", slept);
      return;
    }
    if (model.destroying) return;
    if (holds_only_ended_timers()) judge.reached("SLEEP-6");

    const Bounds due = bounds();
    if (holds_a_distant_deadline()) judge.situation("SLEEP-8");
    const bool woken_by_ended = !due.admit(timeout) && fits_an_ended_timer(timeout);
    if (iteration.phase == Phase::before_sleep &&
        before_hook_[model.iterations.size() - 1] != due) {
      const Bounds stale = before_hook_[model.iterations.size() - 1];
      const bool is_stale = !due.admit(timeout) && !woken_by_ended && stale.excuse(timeout);
      // Merely waking early could as well be SLEEP-3's lesser fault. Other traces tell them apart.
      const bool is_merely_early = due.longest != no_timeout && timeout < due.shortest;
      judge.expect("HOOK-3", !is_stale || is_merely_early,
                   "the loop asked to sleep {}, as if before-sleep had not run", slept);
      if (is_stale) return;
    }
    if (model.dont_wait) {
      judge.expect("HOOK-4", at_once, "with don't-wait set, the loop asked to sleep {}", slept);
      return;
    }
    if (due.shortest_of_ended < due.shortest || woken_by_ended) {
      judge.expect("SLEEP-5", !woken_by_ended,
                   "the loop asked to sleep {}, until an ended timer's deadline", slept);
    }
    if (!woken_by_ended) expect_within(due, timeout);
  }

  // Such a crash leaves no event of its own: the poll that should come next never does.
  void on(const Died& death) {
    const bool about_to_poll = model.innermost<Main>() != nullptr ||
                               (model.innermost<Process>() != nullptr && !model.iteration().woke);
    if (death.fate == Fate::overflowed || !about_to_poll || !holds_only_ended_timers()) return;
    judge.expect("SLEEP-6", false, "with only ended timers left, the loop {}", text(death));
    judge.abandon();
  }

 private:
  static constexpr Millis longest_wait{int_max};
  static constexpr std::chrono::minutes shortest_step{1};

  struct Bounds {
    [[nodiscard]] bool is_long_enough(Micros timeout) const {
      const bool in_steps = shortest != no_timeout && shortest > longest_wait;
      const bool hurries_to_finalize =
          finalizer_pending && (timeout == Micros::zero() || shortest == no_timeout);
      return hurries_to_finalize || timeout >= (in_steps ? shortest_step : shortest);
    }
    [[nodiscard]] bool admit(Micros timeout) const {
      const bool strands_finalizer = finalizer_pending && timeout == no_timeout;
      return is_long_enough(timeout) && timeout <= longest && !strands_finalizer;
    }
    [[nodiscard]] bool excuse(Micros timeout) const {
      return admit(timeout) || (timeout >= shortest_of_ended && timeout <= longest);
    }
    bool operator==(const Bounds&) const = default;

    Micros shortest = no_timeout;
    Micros longest = no_timeout;
    Micros shortest_of_ended = no_timeout;
    bool finalizer_pending = false;
  };

  [[nodiscard]] Micros shortest_for(const Timer& timer) const {
    return std::max(timer.earliest - model.now, Micros::zero());
  }
  [[nodiscard]] Micros longest_for(const Timer& timer) const {
    return std::chrono::ceil<Millis>(std::max(timer.latest - model.now, Micros::zero()));
  }

  [[nodiscard]] Bounds bounds() const {
    if (model.dont_wait) return {.shortest = {}, .longest = {}};
    Bounds found;
    if (!model.iteration().has(time_events)) return found;
    for (const Timer& timer : model.timers) {
      found.finalizer_pending |= timer.awaits_finalizer();
      if (timer.is_waiting()) {
        found.shortest = std::min(found.shortest, shortest_for(timer));
        found.longest = std::min(found.longest, longest_for(timer));
      } else if (model.was_ended_recently(timer)) {
        found.shortest_of_ended = std::min(found.shortest_of_ended, shortest_for(timer));
      }
    }
    return found;
  }

  [[nodiscard]] bool fits_an_ended_timer(Micros timeout) const {
    return !model.dont_wait && model.iteration().has(time_events) && timeout <= bounds().longest &&
           std::ranges::any_of(model.timers, [&](const Timer& timer) {
             return model.was_ended_recently(timer) && timeout >= shortest_for(timer) &&
                    timeout <= longest_for(timer);
           });
  }

  [[nodiscard]] bool holds_a_distant_deadline() const {
    return model.iteration().has(time_events) &&
           std::ranges::any_of(model.timers, [&](const Timer& timer) {
             return (!timer.ended || model.was_ended_recently(timer)) &&
                    longest_for(timer) > longest_wait;
           });
  }

  [[nodiscard]] bool holds_only_ended_timers() const {
    const Iteration& iteration = model.iteration();
    return iteration.has(time_events) && !iteration.has(dont_wait) && !model.dont_wait &&
           std::ranges::all_of(model.timers, [](const Timer& t) { return t.ended.has_value(); }) &&
           std::ranges::any_of(model.timers,
                               [&](const Timer& t) { return model.was_ended_recently(t); });
  }

  void expect_within(const Bounds& due, Micros timeout) {
    const TimeText slept{timeout};
    if (due.longest != no_timeout) {
      judge.expect("SLEEP-2", timeout <= due.longest,
                   "the loop asked to sleep {}, with a timer due in {}", slept,
                   TimeText{due.longest});
      judge.expect("SLEEP-3", due.is_long_enough(timeout),
                   "the loop asked to sleep {}, with no timer due for {}", slept,
                   TimeText{due.shortest});
    } else if (due.finalizer_pending) {
      judge.expect("SLEEP-7", timeout != no_timeout,
                   "the loop asked to sleep for ever with a finalizer pending");
    } else {
      judge.expect("SLEEP-4", timeout == no_timeout,
                   "the loop asked to sleep {}, with no timer to wait for", slept);
    }
  }

  std::vector<Bounds> before_hook_;  // for each iteration in progress
};

}  // namespace ae::properties::checker
