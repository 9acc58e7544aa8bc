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
    ready_since_.reset();
    if (expected(call, model.slot(call.fd).truth) != 0) ready_since_ = began_;
    if (call.fd >= fd_setsize) judge.hazard("WAIT-6");
  }

  void on(const Readiness& truth) {
    const Wait* call = model.innermost<Wait>();
    if (call == nullptr || call->fd != truth.fd) return;
    if (expected(*call, truth) == 0) ready_since_.reset();
    if (expected(*call, truth) != 0 && !ready_since_) ready_since_ = model.monotonic;
  }

  void on(const PollBegan& /*poll*/) {
    if (model.innermost<Wait>() == nullptr || ended_ != PollEnd::interrupted) return;
    judge.expect("WAIT-4", false, "after a signal, aeWait went on waiting");
    judge.derail();
  }

  void on(const PollEnded& poll) { ended_ = poll.how; }

  void on(const Done<Wait>& done) {
    const Wait& call = done.call;
    if (!judge.expect("WAIT-1", ended_.has_value(), "aeWait did not poll")) return;
    if (ended_ == PollEnd::failed) {
      judge.expect(call.timeout < Millis::zero() ? Clause{"WAIT-2"} : "WAIT-1",
                   model.kernel_broken_at.has_value(),
                   "the kernel rejected the poll that aeWait made");
      return;
    }

    const Readiness& truth = model.slot(call.fd).truth;
    const Clause timing = call.timeout > Millis{int_max} ? Clause{"WAIT-5"} : "WAIT-2";
    if (ready_since_) {
      const Clause charge = is_troubled(truth) ? Clause{"WAIT-3"} : "WAIT-1";
      judge.expect(charge, done.value == expected(call, truth), "aeWait returned {}, not {} ({})",
                   done.value, expected(call, truth), MaskText{expected(call, truth)});
      judge.expect(charge, model.monotonic == ready_since_,
                   "aeWait returned {} after its descriptor was ready",
                   TimeText{model.monotonic - *ready_since_});
    } else if (ended_ == PollEnd::interrupted) {
      judge.expect("WAIT-4", done.value == -1 && done.error == EINTR,
                   "after a signal, aeWait returned {} with errno {}", done.value, done.error);
    } else if (ended_ == PollEnd::forever) {
      judge.expect(timing, call.timeout < Millis::zero(), "a wait of {} had no timeout",
                   TimeText{call.timeout});
    } else {
      const Micros waited = model.monotonic - began_;
      judge.expect(timing, done.value == 0 && floor<Millis>(waited) == call.timeout,
                   "a wait of {} returned {} after {}", TimeText{call.timeout}, done.value,
                   TimeText{waited});
    }
  }

 private:
  static bool is_troubled(const Readiness& truth) { return truth.hang_up || truth.error; }

  static int expected(const Wait& call, const Readiness& truth) {
    const int ready = call.mask & (only_if(truth.in, readable) | only_if(truth.out, writable));
    return ready | only_if(is_troubled(truth), writable);
  }

  Micros began_{};
  std::optional<Micros> ready_since_;
  std::optional<PollEnd> ended_;
};

}  // namespace ae::properties::checker
