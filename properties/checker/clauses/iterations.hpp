#pragma once

#include <algorithm>
#include <string_view>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "An iteration": ITER.
class Iterations : public Unit {
 public:
  using Unit::Unit;

  void on(const HookCalled& call) {
    if (call.which == Sleep::before) {
      expect_order(phase() <= Phase::before_sleep, "before-sleep");
    } else {
      expect_order(model.iteration().woke && phase() <= Phase::after_sleep, "after-sleep");
    }
  }

  void on(const IterationPolls& /*poll*/) {
    const Iteration& iteration = model.iteration();
    if (!iteration.has(all_events)) {
      judge.expect("ITER-1", false, "an iteration with no events to process polled");
    } else if (iteration.woke == PollEnd::interrupted) {
      judge.expect("ITER-8", false, "the poll was retried after a signal");
    } else if (judge.expect("ITER-2", !iteration.woke, "an iteration polled twice")) {
      judge.expect("ITER-2", iteration.must_poll, "an iteration polled with nothing to wait for");
      expect_order(phase() < Phase::poll, "the poll");
    }
  }

  void on(const IterationWoke& woke) {
    if (woke.how == PollEnd::failed) judge.situation("ITER-9");
  }

  void on(const FileCalled& call) {
    judge.expect("ITER-4", model.iteration().has(file_events),
                 "the handler of descriptor {} ran without AE_FILE_EVENTS", call.fd);
    expect_order(model.iteration().woke && phase() <= Phase::files, "a file handler");
  }

  void on(const TimerCalled& call) {
    const Iteration& iteration = model.iteration();
    judge.expect("ITER-5", iteration.has(time_events), "t{} fired without AE_TIME_EVENTS",
                 call.label);
    expect_order(iteration.woke || !iteration.must_poll, "a timer");
  }

  void on(const IterationEnded& ended) {
    const Iteration& iteration = model.iteration();
    judge.expect("ITER-2", iteration.woke || !iteration.must_poll, "an iteration did not poll");
    if (iteration.woke == PollEnd::failed) {
      judge.expect("ITER-9", ended.returned && ended.result.value_or(ae_err) == ae_err,
                   "the poll failed, and the loop went on as if nothing were ready");
    } else if (ended.result) {
      expect_result(iteration, *ended.result);
    }
  }

 private:
  [[nodiscard]] Phase phase() const { return model.iteration().phase; }

  void expect_order(bool in_order, std::string_view what) {
    judge.expect("ITER-3", in_order, "{} came out of order", what);
  }

  void expect_result(const Iteration& iteration, std::int64_t result) {
    const bool files = iteration.has(file_events);
    const std::int64_t entries = result - iteration.timers_fired;
    const std::int64_t most = files ? std::ssize(iteration.batch) : 0;
    std::int64_t least = files ? std::ranges::count_if(iteration.batch, &Entry::certain) : 0;
    if (iteration.woke == PollEnd::batch_full) least = std::min<std::int64_t>(least, 1);

    if (most > 0 && iteration.occupied_slots > most) {
      judge.reached("ITER-7");
      if (entries == iteration.occupied_slots) return;
    }
    const Clause clause = !iteration.has(all_events)               ? Clause{"ITER-1"}
                          : !files && !iteration.batch.empty()     ? "ITER-4"
                          : iteration.woke == PollEnd::interrupted ? Clause{"ITER-8"}
                                                                   : "ITER-6";
    judge.expect(clause, entries >= least && entries <= most,
                 "the call returned {}, for {} entries and {} timer callbacks", result, most,
                 iteration.timers_fired);
  }
};

}  // namespace ae::properties::checker
