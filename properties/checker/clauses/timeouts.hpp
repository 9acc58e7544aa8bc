#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "The timeout": SLEEP, with HOOK-3 and HOOK-4. Sleeping too long breaks a MUST. Waking too soon
// only wastes a wake-up, and so never does.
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
    if (iteration.has(dont_wait)) {
      judge.expect("SLEEP-1", poll.timeout == Micros::zero(),
                   "with AE_DONT_WAIT, the loop asked to sleep {}", TimeText{poll.timeout});
      return;
    }
    if (model.destroying) return;
    const Bounds due = bounds();
    const bool ran_hook = iteration.phase == Phase::before_sleep;
    const Bounds stale = ran_hook ? before_hook_[model.iterations.size() - 1] : due;
    count_reach(due, stale);
    if (poll.timeout > due.longest) {
      explain_oversleeping(poll.timeout, due, stale);
    } else if (!due.is_long_enough(poll.timeout)) {
      explain_early_waking(poll.timeout, due, stale);
    } else if (due.finalizer_pending && poll.timeout == no_timeout) {
      judge.expect(Charge{"SLEEP-7"}
                       .unless("HOOK-3", !stale.finalizer_pending)
                       .unless("SLEEP-8", due.has_distant_ended || stale.has_distant_ended),
                   false, "the loop asked to sleep for ever with a finalizer pending");
    }
  }

  // Such a crash leaves no event of its own: the poll that should come next never does.
  void on(const Died& /*death*/) {
    const bool about_to_poll = model.innermost<Main>() != nullptr ||
                               (model.innermost<Process>() != nullptr && !model.iteration().woke);
    if (!about_to_poll) return;
    if (holds_only_ended_timers()) judge.hazard("SLEEP-6");
    if (bounds().is_distant() || bounds().has_distant_ended) judge.hazard("SLEEP-8");
  }

 private:
  static constexpr Millis longest_wait{int_max};
  static constexpr Micros shortest_cap = std::chrono::seconds{1};  // SLEEP-9

  // What the timers and the don't-wait setting ask of a timeout.
  struct Bounds {
    [[nodiscard]] bool has_deadline() const { return longest != no_timeout; }
    [[nodiscard]] bool is_distant() const { return has_deadline() && longest > longest_wait; }
    [[nodiscard]] bool is_long_enough(Micros timeout) const {
      const bool hurries_to_finalize =
          finalizer_pending && (timeout == Micros::zero() || !has_deadline());
      return hurries_to_finalize || timeout >= std::min(shortest, shortest_cap);
    }
    // Whether a timer that has ended could account for it, however it is rounded.
    [[nodiscard]] bool fits_an_ended_timer(Micros timeout) const {
      return soonest_ended != no_timeout && (timeout > soonest_ended - Millis{1} ||
                                             timeout == Micros::zero() || has_distant_ended);
    }

    Micros shortest = no_timeout;
    Micros longest = no_timeout;
    Micros longest_for_timers = no_timeout;  // don't-wait aside
    Micros soonest_ended = no_timeout;
    bool has_distant_ended = false;
    bool finalizer_pending = false;
  };

  [[nodiscard]] Bounds bounds() const {
    const Bounds of_timers = bounds_of_timers();
    if (!model.dont_wait) return of_timers;
    return {.shortest = {}, .longest = {}, .longest_for_timers = of_timers.longest};
  }

  [[nodiscard]] Bounds bounds_of_timers() const {
    Bounds found;
    if (!model.iteration().has(time_events)) return found;
    for (const Timer& timer : model.timers) {
      const Micros shortest = timer.too_early_by(model.now);
      const Micros longest =
          std::chrono::ceil<Millis>(std::max(timer.latest - model.now, Micros::zero()));
      found.finalizer_pending |= timer.awaits_finalizer();
      if (timer.is_waiting()) {
        found.shortest = std::min(found.shortest, shortest);
        found.longest = std::min(found.longest, longest);
      } else if (model.was_ended_recently(timer)) {
        found.soonest_ended = std::min(found.soonest_ended, shortest);
        found.has_distant_ended |= longest > longest_wait;
      }
    }
    found.longest_for_timers = found.longest;
    return found;
  }

  [[nodiscard]] bool holds_only_ended_timers() const {
    const Iteration& iteration = model.iteration();
    return iteration.has(time_events) && !iteration.has(dont_wait) && !model.dont_wait &&
           std::ranges::all_of(model.timers, [](const Timer& t) { return t.ended.has_value(); }) &&
           std::ranges::any_of(model.timers,
                               [&](const Timer& t) { return model.was_ended_recently(t); });
  }

  void count_reach(const Bounds& due, const Bounds& stale) {
    if (stale.longest > due.longest) judge.reached("HOOK-3");
    if (model.dont_wait) return judge.reached("HOOK-4");
    if (due.has_deadline()) {
      judge.reached("SLEEP-2");
      judge.reached(due.is_distant() ? Clause{"SLEEP-8"} : "SLEEP-3");
    } else {
      judge.reached(due.finalizer_pending ? Clause{"SLEEP-7"} : "SLEEP-4");
    }
    if (due.soonest_ended < std::min(due.shortest, shortest_cap)) judge.reached("SLEEP-5");
    if (holds_only_ended_timers()) judge.reached("SLEEP-6");
    if (due.shortest > shortest_cap) judge.reached("SLEEP-9");
  }

  // The deadline that it slept for may have been set wrongly.
  [[nodiscard]] Charge about_a_deadline(Clause clause) const {
    const auto any_armed_by = [this](Timer::ArmedBy how) {
      return std::ranges::count(model.timers, how, &Timer::armed_by) > 0;
    };
    return Charge{clause}
        .following("TIME-8", any_armed_by(Timer::ArmedBy::period))
        .following("TIME-16", any_armed_by(Timer::ArmedBy::rescheduling));
  }

  void explain_oversleeping(Micros timeout, const Bounds& due, const Bounds& stale) {
    const TimeText slept{timeout};
    const Charge narrowed = Charge{"SLEEP-8"}.following(about_a_deadline("SLEEP-2"));
    const Charge plain = model.dont_wait                             ? "HOOK-4"
                         : due.is_distant() && timeout == no_timeout ? narrowed
                                                                     : about_a_deadline("SLEEP-2");
    if (stale.is_distant() && timeout == no_timeout) {
      judge.expect(narrowed, false, "the loop asked to sleep for ever, with a timer due in {}",
                   TimeText{stale.longest});
    } else if (timeout <= (model.dont_wait ? stale.longest : stale.longest_for_timers)) {
      judge.expect(Charge{"HOOK-3"}.unless(plain), false,
                   "the loop asked to sleep {}, as if before-sleep had not run", slept);
    } else if (model.dont_wait) {
      judge.expect(plain, false, "with don't-wait set, the loop asked to sleep {}", slept);
    } else {
      judge.expect(plain, false, "the loop asked to sleep {}, with a timer due in {}", slept,
                   TimeText{due.longest});
    }
  }

  // A cap on every sleep breaks SLEEP-4, and wakes the loop much sooner than rounding down does.
  [[nodiscard]] Charge charge_for_waking(Micros timeout, const Bounds& due,
                                         const Bounds& stale) const {
    const Charge early =
        about_a_deadline("SLEEP-3").following("SLEEP-4", due.shortest - Millis{1} > timeout);
    const Charge charge = due.is_distant()     ? Charge{"SLEEP-8"}.following(early)
                          : due.has_deadline() ? early
                                               : "SLEEP-4";
    const bool is_stale = stale.is_long_enough(timeout);
    return (due.is_distant() ? charge.unless("HOOK-3", is_stale)
                             : charge.following("HOOK-3", is_stale))
        .unless("SLEEP-8", stale.is_distant());
  }

  void explain_early_waking(Micros timeout, const Bounds& due, const Bounds& stale) {
    const TimeText slept{timeout};
    const Charge plain = charge_for_waking(timeout, due, stale);
    if (due.fits_an_ended_timer(timeout) || stale.fits_an_ended_timer(timeout)) {
      judge.expect(Charge{"SLEEP-5"}.unless(plain), false,
                   "the loop asked to sleep {}, for the sake of a timer that had ended", slept);
    } else if (due.has_deadline()) {
      judge.expect(plain, false, "the loop asked to sleep {}, with no timer due for {}", slept,
                   TimeText{due.shortest});
    } else {
      judge.expect(plain, false, "the loop asked to sleep {}, with no timer to wait for", slept);
    }
  }

  std::vector<Bounds> before_hook_;  // for each iteration in progress
};

}  // namespace ae::properties::checker
