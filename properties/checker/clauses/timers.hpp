#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "properties/checker/debts.hpp"
#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Timers": TIME, with the pass that ITER-5 requires.
class Timers : public Unit {
 public:
  using Unit::Unit;

  void on(const AddTimer& call) {
    if (is_extreme(call.delay)) judge.hazard("TIME-13");
    if (model.is_inside_a_finalizer()) judge.hazard("TIME-15");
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
    const bool is_live = timer != nullptr && !timer->ended;
    cancels_live_timer_.push_back(is_live);
    if (is_live) judge.reached("TIME-10");
    if (is_live && timer->running > 0) deleted_while_running_[timer->label] = model.step;
  }

  void on(const Done<Cancel>& done) {
    const bool was_live = cancels_live_timer_.back();
    cancels_live_timer_.pop_back();
    if (model.destroying) return;
    judge.expect(done.call.id == -1 ? "TIME-12" : for_timer("TIME-11", done.call.id),
                 done.value == (was_live ? ae_ok : ae_err),
                 "deleting the id {}, which {} live timer has, returned {}", done.call.id,
                 was_live ? "a" : "no", done.value);
  }

  void on(const Done<Reschedule>& done) {
    if (model.destroying) return;
    const Timer* timer = model.timer_with_id(done.call.id);
    const bool waiting = timer != nullptr && timer->is_waiting();
    judge.expect(for_timer("TIME-16", done.call.id), done.value == (waiting ? ae_ok : ae_err),
                 "rescheduling the id {} returned {}", done.call.id, done.value);
  }

  void on(const PassBegan& /*pass*/) {
    if (!model.iteration().has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (timer.is_waiting() && timer.latest <= model.now) {
        const bool skipped_the_poll = !model.iteration().woke;
        debts_.add(model, timer,
                   skipped_the_poll && timer.armed_by == Timer::ArmedBy::creation
                       ? Charge{"ITER-5"}.following("TIME-4")
                       : clause_of_deadline(timer, "TIME-4").following("ITER-5", skipped_the_poll));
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
    const Micros early = timer->too_early_by(model.now);
    judge.expect(clause_of_deadline(*timer, "TIME-3"), early == Micros::zero(),
                 "t{} fired {} early", call.label, TimeText{early});
  }

  void on(const Finished<TimerCalled>& finished) {
    constexpr int longest_short_period = int_max / 1000;
    if (is_extreme(Millis{finished.result})) judge.hazard("TIME-13");
    if (finished.result > longest_short_period) judge.hazard("TIME-9");
    if (finished.result > int_max) judge.hazard("TIME-18");
    if (const auto deleted = deleted_while_running_.extract(finished.callback.label)) {
      judge.hazard("TIME-17", deleted.mapped());
    }
    if (finished.result <= 0 && finished.result != ae_nomore) judge.reached("TIME-6");
  }

  void on(const IterationEnded& /*ended*/) { debts_.settle(model, judge, "it was due"); }

 private:
  // Negative ones are extreme long before they overflow, because they reach back past the boot.
  static bool is_extreme(Millis delay) {
    return delay > std::chrono::years{1000} || delay < -std::chrono::minutes{1};
  }

  // A loop that takes a period for AE_NOMORE has lost the timer.
  [[nodiscard]] Charge for_timer(Clause clause, std::int64_t id) const {
    const Timer* timer = model.timer_with_id(id);
    return Charge{clause}.following("TIME-8",
                                    timer != nullptr && timer->armed_by == Timer::ArmedBy::period);
  }

  // A timer that is early or late however it was armed is the plain clause's defect.
  static Charge clause_of_deadline(const Timer& timer, Clause plain) {
    if (timer.armed_by == Timer::ArmedBy::period) return Charge{"TIME-8"}.following(plain);
    if (timer.armed_by == Timer::ArmedBy::rescheduling) return Charge{"TIME-16"}.following(plain);
    return plain;
  }

  Debts debts_;
  std::vector<bool> cancels_live_timer_;              // for each deletion in progress
  std::map<int, std::size_t> deleted_while_running_;  // by label: the step that did it
};

}  // namespace ae::properties::checker
