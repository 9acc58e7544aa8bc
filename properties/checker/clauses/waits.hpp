#pragma once

#include <cerrno>
#include <optional>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "aeWait": WAIT.
class Waits : public Unit {
 public:
  using Unit::Unit;

  void on(const Wait& call) {
    began_ = model.monotonic;
    ended_.reset();
    if (call.timeout > Millis{int_max}) judge.situation("WAIT-5");
  }

  void on(const PollEnded& poll) { ended_ = poll.how; }

  void on(const Done<Wait>& done) {
    const Wait& call = done.call;
    if (!judge.expect("WAIT-1", ended_.has_value(), "aeWait did not poll")) return;
    if (ended_ == PollEnd::failed) return;

    const Readiness& truth = model.slot(call.fd).truth;
    const bool troubled = truth.hang_up || truth.error;
    const int ready = call.mask & (only_if(truth.in, readable) | only_if(truth.out, writable));
    const int expected = ready | only_if(troubled, writable);
    const Micros waited = model.monotonic - began_;
    if (expected != 0) {
      judge.expect(troubled ? Clause{"WAIT-3"} : "WAIT-1",
                   done.value == expected && ended_ == PollEnd::ready, "aeWait returned {}, not {}",
                   done.value, expected);
    } else if (ended_ == PollEnd::interrupted) {
      judge.expect("WAIT-4", done.value == -1 && done.error == EINTR,
                   "after a signal, aeWait returned {} with errno {}", done.value, done.error);
    } else if (ended_ == PollEnd::forever) {
      judge.expect("WAIT-2", call.timeout < Millis::zero(), "a wait of {} had no timeout",
                   TimeText{call.timeout});
    } else {
      judge.expect("WAIT-2", done.value == 0 && floor<Millis>(waited) == call.timeout,
                   "a wait of {} returned {} after {}", TimeText{call.timeout}, done.value,
                   TimeText{waited});
    }
  }

 private:
  Micros began_{};
  std::optional<PollEnd> ended_;
};

}  // namespace ae::properties::checker
