#pragma once

#include <chrono>

#include "properties/checker/debts.hpp"
#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "The clock": CLOCK.
class Clocks : public Unit {
 public:
  using Unit::Unit;

  void on(const Happened& happened) {
    const bool sets_the_date = happened.step.op == Op::step_wall;
    if (sets_the_date && !model.dialect.wall_clock) judge.hazard("CLOCK-1");
  }

  void on(const PassBegan& /*pass*/) {
    if (!model.dialect.wall_clock || !model.iteration().has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (!is_stranded(timer)) continue;
      debts_.add(model, timer, lost_a_second() ? Clause{"CLOCK-2"} : "CLOCK-3");
    }
  }

  void on(const IterationEnded& /*ended*/) {
    debts_.settle(model, judge, "the clock had stepped back");
  }

  void on(const IterationPolls& poll) {
    if (!model.dialect.wall_clock || !model.iteration().has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (!is_stranded(timer)) continue;
      judge.expect(
          Charge{"CLOCK-4"}.following("CLOCK-3", !lost_a_second()), poll.timeout == Micros::zero(),
          "the clock had stepped back, and the loop asked to sleep {}", TimeText{poll.timeout});
    }
  }

  void on(const TimerCalled& call) {
    const Timer* timer = model.timer_labelled(call.label);
    if (timer == nullptr || !timer->is_waiting() || timer->may_be_reset) return;
    if (model.now < timer->earliest) return;  // which is TIME-3's
    judge.expect("CLOCK-5", model.now >= timer->exact, "t{} fired {} early", call.label,
                 TimeText{timer->exact - model.now});
  }

 private:
  [[nodiscard]] bool lost_a_second() const {
    using std::chrono::seconds;
    return floor<seconds>(model.now) < floor<seconds>(model.latest_pass_reading);
  }

  [[nodiscard]] bool is_stranded(const Timer& timer) const {
    const Micros unit = model.dialect.resolution;  // a smaller step may not show in the readings
    return !model.destroying && timer.is_waiting() && model.now / unit < timer.known_reading / unit;
  }

  Debts debts_;
};

}  // namespace ae::properties::checker
