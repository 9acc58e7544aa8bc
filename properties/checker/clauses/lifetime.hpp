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
    if (model.destroying) judge.hazard("LIFE-5");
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

  void on(const Refused& /*refused*/) { was_refused_ = true; }

  void on(const Leftovers& left) {
    if (model.dialect.heap_is_visible) {
      const bool only_failed_to_create = was_refused_ && !model.destroying;
      judge.expect(only_failed_to_create ? Charge{"SET-2"}.following("LIFE-6") : "LIFE-6",
                   left.bytes <= 0, "{} bytes were never freed", left.bytes);
    }
    judge.expect("LIFE-8", left.real_descriptors <= 0, "{} stayed open",
                 left.real_descriptors == 1 ? "a real descriptor" : "several real descriptors");
  }

  // A cache may grow to a bound. Less than a byte a round is no leak of anything.
  void on(const Churned& churned) {
    if (!model.dialect.heap_is_visible || churned.rounds == 0) return;
    const std::int64_t growth = churned.bytes_at_end - churned.bytes_halfway;
    judge.expect("LIFE-7", growth < churned.rounds / 2,
                 "after {} rounds of the same work, {} more made the loop {} bytes larger",
                 churned.rounds / 2, churned.rounds / 2, growth);
  }

  void on(const OtherLoopBegan& /*began*/) { judge.hazard("LIFE-9"); }
  void on(const Crossed& /*crossed*/) {
    judge.expect("LIFE-9", false, "a call of one loop ran a callback of another");
  }

 private:
  bool was_refused_ = false;
};

}  // namespace ae::properties::checker
