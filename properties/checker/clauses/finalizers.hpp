#pragma once

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Finalizers": FINAL.
class Finalizers : public Unit {
 public:
  using Unit::Unit;

  void on(const Cancel& call) {
    const Timer* timer = model.timer_with_id(call.id);
    if (timer != nullptr && timer->has_finalizer) judge.reached("FINAL-2");
  }

  void on(const Finalized& call) {
    const Timer* timer = model.timer_labelled(call.label);
    if (!judge.expect("FINAL-1", timer != nullptr && timer->has_finalizer,
                      "a finalizer ran for t{}, which has none left to run", call.label)) {
      return;
    }
    judge.expect(Charge{"FINAL-1"}.following("TIME-8", timer->armed_by == Timer::ArmedBy::period),
                 timer->ended || model.destroying, "t{} was finalized before it ended", call.label);
    if (model.innermost<Cancel>() != nullptr) {
      judge.expect("FINAL-2", false, "t{} was finalized inside aeDeleteTimeEvent", call.label);
    }
    if (!model.destroying) {
      judge.reached("FINAL-3");
      judge.reached("FINAL-4");
    }
  }

  void on(const IterationEnded& /*ended*/) {
    const Iteration& iteration = model.iteration();
    if (!iteration.pass || !iteration.has(time_events)) return;
    for (const Timer& timer : model.timers) {
      if (timer.awaits_finalizer() && timer.ended < iteration.pass) {
        judge.expect("FINAL-3", false, "a whole pass went by without finalizing t{}", timer.label);
      }
    }
  }
};

}  // namespace ae::properties::checker
