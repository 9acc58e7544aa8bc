#pragma once

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Stopping and destruction": LIFE.
class Lifetime : public Unit {
 public:
  using Unit::Unit;

  void on(const IterationEnded& ended) {
    if (!model.iteration().in_main || !model.stop_requested) return;
    judge.expect("LIFE-2", ended.returned, "aeMain went on after aeStop");
  }

  void on(const Done<Main>& /*done*/) {
    judge.expect("LIFE-1", model.stop_requested || model.iteration().woke == PollEnd::failed,
                 "aeMain returned without being stopped");
  }

  void on(const AnyCall& /*call*/) {
    if (model.destroying) judge.situation("LIFE-5");
  }

  void on(const Destroy& /*call*/) {
    for (const Timer& timer : model.timers) {
      if (timer.has_finalizer) judge.reached("LIFE-4");
    }
  }

  void on(const Done<Destroy>& /*done*/) {
    for (const Timer& timer : model.timers) {
      if (timer.has_finalizer) {
        judge.expect("LIFE-4", false, "the loop was destroyed without finalizing t{}", timer.label);
      }
    }
  }

  void on(const DescriptorsSeen& seen) {
    if (!model.destroying) return;
    judge.expect("LIFE-3", seen.opened == 0, "the loop left a descriptor of its own open");
    judge.expect("LIFE-3", seen.lost == 0, "the loop closed a descriptor that it did not own");
  }
};

}  // namespace ae::properties::checker
