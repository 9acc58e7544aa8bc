#pragma once

#include <chrono>

#include "properties/checker/debts.hpp"
#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Timers": TIME, with CLOCK-1.
class Timers : public Unit {
 public:
  using Unit::Unit;

  void on(const AddTimer& call) {
    if (is_extreme(call.delay)) judge.situation("TIME-13");
    if (model.innermost<Finalized>() != nullptr) judge.situation("TIME-15");
    if (!model.iterations.empty() && model.iteration().pass) judge.reached("TIME-7");
  }

  void on(const Done<AddTimer>& done) {
    if (model.timers.empty()) judge.reached("TIME-2");
    const std::int64_t previous = model.timers.empty() ? -1 : model.timers.back().id;
    judge.expect("TIME-1", done.value > previous, "t{} got the id {}, after {}", done.call.label,
                 done.value, previous);
  }

  void on(const Cancel& call) {
    const Timer* timer = model.timer_with_id(call.id);
    cancels_live_timer_ = timer != nullptr && !timer->ended;
    if (cancels_live_timer_) judge.reached("TIME-10");
  }

  void on(const Done<Cancel>& done) {
    if (model.destroying) return;
    judge.expect(done.call.id == -1 ? Clause{"TIME-12"} : "TIME-11",
                 done.value == (cancels_live_timer_ ? ae_ok : ae_err),
                 "deleting the id {}, which {} live timer has, returned {}", done.call.id,
                 cancels_live_timer_ ? "a" : "no", done.value);
  }

  void on(const Done<Reschedule>& done) {
    if (model.destroying) return;
    const Timer* timer = model.timer_with_id(done.call.id);
    const bool waiting = timer != nullptr && timer->is_waiting();
    judge.expect("TIME-16", done.value == (waiting ? ae_ok : ae_err),
                 "rescheduling the id {} returned {}", done.call.id, done.value);
  }

  void on(const PassBegan& /*pass*/) {
    if (!model.iteration().has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (timer.is_waiting() && timer.latest <= model.now) {
        debts_.add(model, timer, clause_of_deadline(timer, "TIME-4"));
      }
    }
  }

  void on(const TimerCalled& call) {
    const Timer* timer = model.timer_labelled(call.label);
    if (!judge.expect("TIME-14", timer != nullptr && timer->id == call.id,
                      "a timer's callback was given the id {} with the client data {}", call.id,
                      call.label) ||
        timer->running > 0) {
      return;
    }
    if (timer->ended) {
      judge.expect("TIME-10", false, "t{} fired after it had ended", call.label);
      return;
    }
    const Iteration& iteration = model.iteration();
    if (iteration.timers_fired > 0) judge.reached("TIME-5");
    if (timer->fired_in_pass == iteration.pass) {
      judge.expect("TIME-6", false, "t{} fired twice in one pass", call.label);
    }
    if (timer->created > iteration.pass) {
      judge.expect("TIME-7", false, "t{} fired in the pass that created it", call.label);
    }
    judge.expect(clause_of_deadline(*timer, "TIME-3"), model.now >= timer->earliest,
                 "t{} fired {} early", call.label, TimeText{timer->earliest - model.now});
  }

  void on(const Finished<TimerCalled>& finished) {
    constexpr int longest_short_period = int_max / 1000;
    if (is_extreme(Millis{finished.result})) judge.situation("TIME-13");
    if (finished.result > longest_short_period) judge.situation("TIME-9");
    if (finished.result <= 0 && finished.result != ae_nomore) judge.reached("TIME-6");
  }

  void on(const IterationEnded& /*ended*/) { debts_.settle(model, judge, "it was due"); }

 private:
  // Negative ones are extreme long before they overflow, because they reach back past the boot.
  static bool is_extreme(Millis delay) {
    return delay > std::chrono::years{1000} || delay < -std::chrono::minutes{1};
  }

  [[nodiscard]] Clause clause_of_deadline(const Timer& timer, Clause plain) const {
    if (timer.saw_wall_step && !model.dialect.wall_clock) return "CLOCK-1";
    if (timer.armed_by == Timer::ArmedBy::period) return "TIME-8";
    if (timer.armed_by == Timer::ArmedBy::rescheduling) return "TIME-16";
    return plain;
  }

  Debts debts_;
  bool cancels_live_timer_ = false;
};

}  // namespace ae::properties::checker
