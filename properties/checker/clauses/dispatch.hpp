#pragma once

#include <algorithm>
#include <map>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Dispatch": DISP, with FILE-4 and POLLER-2.
class Dispatch : public Unit {
 public:
  using Unit::Unit;

  void on(const FileCalled& call) {
    const Entry* entry = model.iteration().entry(call.fd);
    if (!judge.expect("DISP-2", entry != nullptr,
                      "handler {} ran for descriptor {}, which was not ready", call.handler,
                      call.fd)) {
      return;
    }
    const int direction = model.direction_of(call, *entry);
    if (direction == 0) return explain_stray(call, *entry);

    judge.reached("FILE-4");
    judge.expect("DISP-2", any(entry->allowed, direction),
                 "handler {} ran to {} descriptor {}, which the poll did not report", call.handler,
                 MaskText{direction}, call.fd);
    if (entry->emptied) {
      judge.expect("DISP-10", false,
                   "handler {} ran for descriptor {} on readiness from before it was registered",
                   call.handler, call.fd);
    }
    expect_mask(call, *entry);
    if (entry->served != 0) expect_second_call(call, *entry, direction);
    count_reach(*entry, direction);
  }

  // The cases in which the right behaviour is that no call follows.
  void on(const Unwatch& call) {
    if (model.iterations.empty()) return;
    const Entry* entry = model.iteration().entry(call.fd);
    if (entry != nullptr && any(entry->owed, call.mask)) judge.reached("DISP-6");
  }

  void on(const Done<Watch>& done) {
    if (!model.is_in_a_batch()) return;
    const Entry* entry = model.iteration().entry(done.call.fd);
    if (entry != nullptr && entry->emptied && any(entry->ready & ~entry->served, done.call.mask)) {
      judge.reached("DISP-10");
    }
  }

  void on(const Finished<FileCalled>& finished) {
    const Entry* entry = model.iteration().entry(finished.callback.fd);
    const Slot& slot = model.slot(finished.callback.fd);
    if (entry != nullptr && entry->owed != 0 && slot.reader == slot.writer) judge.reached("DISP-5");
  }

  void on(const IterationEnded& /*ended*/) {
    const Iteration& iteration = model.iteration();
    // Any other kind of iteration takes its share of the kernel's turns, and serves none of them.
    const bool is_plain = iteration.has(file_events) && model.iterations.size() == 1;
    std::map<int, int> passed_over;
    if (iteration.batch.size() > 1 && iteration.has(file_events)) judge.reached("DISP-11");
    const auto dealt_with = std::ranges::count_if(iteration.batch, [](const Entry& e) {
      return !e.left_out && (e.owed == 0 || e.served != 0);
    });
    const int limit = model.dialect.batch_limit;
    for (const Entry& entry : iteration.batch) {
      const bool is_over_the_limit =
          limit > 0 && dealt_with >= limit && entry.owed != 0 && entry.served == 0;
      if (entry.left_out || is_over_the_limit) {
        if (is_plain) passed_over[entry.fd] = expect_a_turn_in_time(entry, dealt_with);
      } else if (iteration.has(file_events)) {
        expect_nothing_owed(entry);
      }
    }
    passed_over_ = std::move(passed_over);
  }

 private:
  static Clause clause_that_owes(const Entry& entry, int direction) {
    if (any(entry.repeated, direction)) return "POLLER-2";
    if (any(entry.ready, direction)) return "DISP-1";
    return direction == readable ? Clause{"DISP-8"} : "DISP-9";
  }

  void expect_nothing_owed(const Entry& entry) {
    for (const int direction : {readable, writable}) {
      if (!any(entry.owed, direction)) continue;
      judge.expect(clause_that_owes(entry, direction), false,
                   "descriptor {} {}, but its {} handler did not run", entry.fd,
                   any(entry.ready, direction) ? "was ready" : "had hung up or failed",
                   MaskText{direction});
    }
  }

  // Taking turns, every direction of every slot is reached in so many polls. Twice that is unfair.
  int expect_a_turn_in_time(const Entry& entry, std::ptrdiff_t batch_size) {
    const int polls = passed_over_[entry.fd] + 1;
    const auto one_round =
        2 * model.iteration().occupied_slots / std::max<std::ptrdiff_t>(batch_size, 1) + 1;
    judge.expect("DISP-1", polls <= 2 * one_round,
                 "descriptor {} stayed ready, and was passed over by {} polls in a row", entry.fd,
                 polls);
    return polls;
  }

  void count_reach(const Entry& entry, int direction) {
    if (any(entry.owed, direction)) judge.reached(clause_that_owes(entry, direction));
  }

  void explain_stray(const FileCalled& call, const Entry& entry) {
    const Slot& slot = model.slot(call.fd);
    const int its_own = only_if(slot.reader == call.handler, readable) |
                        only_if(slot.writer == call.handler, writable);
    // If one handler served both directions, only the right order says which of them it was for.
    const Clause order = entry.inverted ? Clause{"DISP-4"} : "DISP-3";
    const auto charge = [&](Clause clause) {
      return Charge{clause}.unless(order, entry.served != 0);
    };
    if (any(its_own & entry.deleted & ~slot.mask, call.mask)) {
      judge.expect(charge("DISP-6"), false, "handler {} ran for descriptor {} after it was deleted",
                   call.handler, call.fd);
    } else if (any(its_own, slot.mask)) {
      judge.expect(charge("DISP-2"), false,
                   "handler {} ran for descriptor {} once too often, with {}", call.handler,
                   call.fd, MaskText{call.mask});
    } else {
      judge.expect(charge("FILE-4"), false, "handler {} ran for descriptor {}, which has another",
                   call.handler, call.fd);
    }
  }

  void expect_mask(const FileCalled& call, const Entry& entry) {
    const bool whole = (entry.ready & ~call.mask) == 0 && (call.mask & ~entry.allowed) == 0;
    judge.expect("DISP-7", whole && (entry.served == 0 || call.mask == entry.given),
                 "descriptor {} was ready for {}, but handler {} was given {}", call.fd,
                 MaskText{entry.allowed}, call.handler, MaskText{call.mask});
  }

  void expect_second_call(const FileCalled& call, const Entry& entry, int direction) {
    const Slot& slot = model.slot(call.fd);
    if (slot.reader == slot.writer) {
      judge.expect("DISP-5", false,
                   "handler {} serves both directions of descriptor {}, and got a second call",
                   call.handler, call.fd);
    } else if (entry.inverted) {
      judge.expect("DISP-4", direction == readable,
                   "with AE_BARRIER, descriptor {} was read before it was written", call.fd);
    } else {
      judge.expect("DISP-3", direction == writable,
                   "without AE_BARRIER, descriptor {} was written before it was read", call.fd);
    }
  }

  std::map<int, int> passed_over_;  // by descriptor: how many full batches in a row
};

}  // namespace ae::properties::checker
