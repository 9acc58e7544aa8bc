#pragma once

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "The hooks": HOOK-1 and HOOK-2. The other two are about the timeout, and are checked with it.
class Hooks : public Unit {
 public:
  using Unit::Unit;

  void on(const HookCalled& call) {
    const bool before = call.which == Sleep::before;
    const Iteration& iteration = model.iteration();
    judge.expect(before ? Clause{"HOOK-1"} : "HOOK-2",
                 before ? iteration.owes_before_sleep : iteration.owes_after_sleep,
                 "{} ran when it should not have", call.which);
  }

  void on(const IterationPolls& /*poll*/) {
    if (model.iteration().owes_before_sleep)
      judge.expect("HOOK-1", false, "before-sleep did not run");
  }

  void on(const IterationEnded& /*ended*/) {
    if (model.iteration().owes_after_sleep)
      judge.expect("HOOK-2", false, "after-sleep did not run");
  }
};

}  // namespace ae::properties::checker
