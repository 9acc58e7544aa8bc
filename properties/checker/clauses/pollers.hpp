#pragma once

#include <algorithm>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "The poller": POLLER. Level triggering, POLLER-2, is checked with dispatch.
class Pollers : public Unit {
 public:
  using Unit::Unit;

  void on(const IterationWoke& woke) {
    if (!model.kernel_broken_at) {
      judge.expect("POLLER-5", woke.how != PollEnd::failed, "the kernel rejected the poll");
    }
    if (woke.how != PollEnd::ready && woke.how != PollEnd::batch_full) return;
    const bool has_cause =
        woke.own_ready > 0 || std::ranges::any_of(model.slots, [](const Slot& slot) {
          return slot.mask != 0 && entry_for(slot).allowed != 0;
        });
    judge.expect("POLLER-1", has_cause, "the poll was woken by an interest that no slot holds");
  }

  void on(const DescriptorsSeen& seen) {
    if (seen.opened == 0 || !model.dialect.opens_descriptor || model.destroying) return;
    judge.expect("POLLER-3", seen.inheritable == 0, "the poller's descriptor survives exec");
  }

  void on(const Watch& call) {
    if (call.fd < fd_setsize || call.fd >= model.size) return;
    // Any other poller has no excuse, and answers to the ordinary clauses.
    model.dialect.is_select() ? judge.hazard("POLLER-4") : judge.reached("POLLER-4");
  }

  void on(const Done<Watch>& done) {
    if (done.call.fd < fd_setsize || !model.dialect.is_select()) return;
    judge.expect("POLLER-4", done.value == ae_err, "a loop on select accepted descriptor {}",
                 done.call.fd);
  }
};

}  // namespace ae::properties::checker
