#pragma once

#include <chrono>

#include "properties/checker/debts.hpp"
#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "The clock": CLOCK-2 to CLOCK-5. CLOCK-1 is checked with the deadlines that it protects.
class Clocks : public Unit {
 public:
  using Unit::Unit;

  void on(const PassBegan& /*pass*/) {
    using std::chrono::seconds;
    if (!model.dialect.wall_clock || !model.iteration().has(time_events)) return;
    const bool lost_a_second =
        floor<seconds>(model.now) < floor<seconds>(model.latest_pass_reading);
    for (const Timer& timer : model.timers) {
      if (is_stranded(timer))
        debts_.add(model, timer, lost_a_second ? Clause{"CLOCK-2"} : "CLOCK-3");
    }
  }

  void on(const IterationEnded& /*ended*/) {
    debts_.settle(model, judge, "the clock had stepped back");
  }

  void on(const IterationPolls& poll) {
    if (!model.dialect.wall_clock || !model.iteration().has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (!is_stranded(timer)) continue;
      judge.expect("CLOCK-4", poll.timeout == Micros::zero(),
                   "the clock had stepped back, and the loop asked to sleep {}",
                   TimeText{poll.timeout});
    }
  }

  void on(const TimerCalled& call) {
    const Timer* timer = model.timer_labelled(call.label);
    if (timer == nullptr || !timer->is_waiting() || model.now < timer->earliest) return;
    judge.expect("CLOCK-5", model.now >= timer->exact, "t{} fired {} early", call.label,
                 TimeText{timer->exact - model.now});
  }

 private:
  [[nodiscard]] bool is_stranded(const Timer& timer) const {
    return !model.destroying && timer.is_waiting() && model.now < timer.highest_reading;
  }

  Debts debts_;
};

}  // namespace ae::properties::checker
