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
    } else if (iteration.was_interrupted()) {
      judge.expect("ITER-8", false, "the poll was retried after a signal");
    } else if (iteration.woke) {
      judge.expect("ITER-2", false, "an iteration polled twice");
      judge.derail();
    } else {
      judge.expect("ITER-2", iteration.may_poll, "an iteration polled with nothing to wait for");
      expect_order(phase() < Phase::poll, "the poll");
    }
  }

  void on(const IterationWoke& woke) {
    if (woke.how == PollEnd::failed && model.kernel_broken_at)
      judge.hazard("ITER-9", *model.kernel_broken_at);
  }

  void on(const FileCalled& call) {
    judge.expect("ITER-4", model.iteration().has(file_events),
                 "the handler of descriptor {} ran without AE_FILE_EVENTS", call.fd);
    expect_order(model.iteration().woke && phase() <= Phase::files, "a file handler");
  }

  void on(const TimerCalled& call) {
    const Iteration& iteration = model.iteration();
    if (!iteration.has(time_events)) {
      judge.expect(iteration.has(file_events) ? Clause{"ITER-5"} : "ITER-1", false,
                   "t{} fired without AE_TIME_EVENTS", call.label);
    }
    expect_order(iteration.woke || !iteration.must_poll, "a timer");
  }

  void on(const IterationEnded& ended) {
    const Iteration& iteration = model.iteration();
    judge.expect("ITER-2", iteration.woke || !iteration.must_poll, "an iteration did not poll");
    if (iteration.woke == PollEnd::failed) {
      judge.expect("ITER-9", ended.returned && ended.result.value_or(ae_err) == ae_err,
                   "the poll failed, and the loop went on as if nothing were ready");
    }
    const auto is_due = [&](const Timer& t) { return t.is_waiting() && t.latest <= model.now; };
    if (!iteration.has(time_events) && std::ranges::any_of(model.timers, is_due)) {
      judge.reached("ITER-5");
    }
  }

 private:
  [[nodiscard]] Phase phase() const { return model.iteration().phase; }

  void expect_order(bool in_order, std::string_view what) {
    judge.expect("ITER-3", in_order, "{} came out of order", what);
  }
};

// The result of an iteration: ITER-6 and ITER-7. It is judged last, because a wrong count usually
// follows from a wrong dispatch.
class Results : public Unit {
 public:
  using Unit::Unit;

  void on(const IterationEnded& ended) {
    const Iteration& iteration = model.iteration();
    if (!ended.result || iteration.woke == PollEnd::failed) return;
    const bool files = iteration.has(file_events);
    const std::int64_t entries = std::max(*ended.result, -int_max) - iteration.timers_fired;
    const auto is_in_batch = [](const Entry& entry) { return !entry.left_out; };
    const std::int64_t batch = files ? std::ranges::count_if(iteration.batch, is_in_batch) : 0;
    const std::int64_t most = files ? batch + iteration.own_ready : 0;
    std::int64_t least = files ? std::ranges::count_if(iteration.batch, &Entry::certain) : 0;
    if (model.dialect.batch_limit > 0)
      least = std::min<std::int64_t>(least, model.dialect.batch_limit);

    const std::int64_t slots = iteration.occupied_slots;
    if (most > 0 && slots > batch) judge.reached("ITER-7");
    const std::int64_t own_slots =
        model.dialect.watches_own_descriptor ? model.own_descriptors.opened : 0;
    if (most > 0 && entries >= slots && entries <= slots + own_slots && entries > most) return;

    judge.expect(charge_for(iteration), entries >= least && entries <= most,
                 "the call returned {}, for {} entries and {} timer callbacks", *ended.result,
                 batch, iteration.timers_fired);
  }

 private:
  static Charge charge_for(const Iteration& iteration) {
    if (!iteration.has(all_events)) return Charge{"ITER-1"}.following("ITER-6");
    if (!iteration.has(file_events) && (!iteration.batch.empty() || iteration.own_ready > 0)) {
      return Charge{"ITER-4"}.unless("ITER-6");
    }
    const bool was_signalled =
        iteration.woke == PollEnd::interrupted || iteration.woke == PollEnd::forever;
    return was_signalled ? Charge{"ITER-8"}.unless("ITER-6") : "ITER-6";
  }
};

}  // namespace ae::properties::checker
