// Finds the structure in a trace (calls, callbacks, iterations, passes) and shows each event to the
// units, then to the model.
#include "properties/checker/checker.hpp"

#include <tuple>
#include <variant>

#include "properties/checker/clauses/calls.hpp"
#include "properties/checker/clauses/clocks.hpp"
#include "properties/checker/clauses/dispatch.hpp"
#include "properties/checker/clauses/finalizers.hpp"
#include "properties/checker/clauses/hooks.hpp"
#include "properties/checker/clauses/iterations.hpp"
#include "properties/checker/clauses/lifetime.hpp"
#include "properties/checker/clauses/nesting.hpp"
#include "properties/checker/clauses/pollers.hpp"
#include "properties/checker/clauses/registration.hpp"
#include "properties/checker/clauses/set_size.hpp"
#include "properties/checker/clauses/timeouts.hpp"
#include "properties/checker/clauses/timers.hpp"
#include "properties/checker/clauses/waits.hpp"

namespace ae::properties {
namespace checker {
namespace {

template <class... Units>
class Reader {
 public:
  Reader(const Dialect& dialect, Judge& judge)
      : model_(dialect), judge_(judge), units_(Units{model_, judge}...) {}

  void read(const Record& record) {
    judge_.begin_record(record.step);
    model_.step = record.step;
    model_.advance_to(record.at);
    std::visit([this](const auto& event) { this->take(event); }, record.event);
  }

 private:
  template <class E>
  void show(const E& event) {
    const auto show_to = [&](auto& unit) {
      if constexpr (requires { unit.on(event); }) unit.on(event);
    };
    (show_to(std::get<Units>(units_)), ...);
    model_.apply(event);
  }

  void take(const auto& event) { show(event); }

  void take(const Call& call) {
    if (model_.stack.empty()) judge_.begin_outermost_call();
    show(AnyCall{});
    std::visit([this](const auto& made) { this->show(made); }, call);
    model_.stack.emplace_back(call);
    if (const auto* process = std::get_if<Process>(&call)) {
      show(IterationBegan{process->flags, false});
    } else if (std::holds_alternative<Main>(call)) {
      show(IterationBegan{main_flags, true});
    }
  }

  void take(const Returned& returned) {
    show(returned);
    const bool was_iterating = is_iterating();
    const bool has_result = model_.innermost<Process>() != nullptr;
    const Call call = std::get<Call>(model_.stack.back());
    model_.stack.pop_back();
    std::visit([&]<class C>(const C& made) { show(Done<C>{made, returned.value, returned.error}); },
               call);
    model_.refusal.reset();
    if (was_iterating) {
      end_iteration({true, has_result ? std::optional{returned.value} : std::nullopt});
    }
  }

  void take(const Entered& entered) {
    const bool is_finalizer = std::holds_alternative<Finalized>(entered);
    if (is_iterating()) {
      const auto* hook = std::get_if<HookCalled>(&entered);
      if (hook != nullptr && hook->which == Sleep::before) go_round_if_polled();
      if (std::holds_alternative<TimerCalled>(entered) || (is_finalizer && may_pass()))
        begin_pass();
    } else if (!is_finalizer) {
      judge_.expect(model_.destroying ? Clause{"LIFE-3"} : "ITER-3", false,
                    "a callback ran outside any iteration");
      return judge_.derail();
    }
    std::visit([this](const auto& callback) { this->show(callback); }, entered);
    model_.stack.emplace_back(entered);
  }

  void take(const Left& left) {
    show(left);
    const Entered entered = std::get<Entered>(model_.stack.back());
    model_.stack.pop_back();
    std::visit([&]<class C>(const C& callback) { show(Finished<C>{callback, left.result}); },
               entered);
  }

  void take(const PollBegan& poll) {
    show(poll);
    if (!is_iterating()) return;
    if (!model_.dialect.retries_poll || !model_.iteration().was_interrupted()) go_round_if_polled();
    show(IterationPolls{poll.timeout});
  }

  void take(const Leftovers& left) {
    judge_.begin_outermost_call();
    show(left);
  }

  void take(const PollEnded& poll) {
    show(poll);
    if (is_iterating()) show(IterationWoke{poll.how, poll.own_ready});
  }

  [[nodiscard]] bool is_iterating() const {
    return model_.innermost<Process>() != nullptr || model_.innermost<Main>() != nullptr;
  }

  // aeMain's iterations have no marks but their polls.
  void go_round_if_polled() {
    if (!model_.iteration().in_main || !model_.iteration().woke) return;
    end_iteration({false, std::nullopt});
    show(IterationBegan{main_flags, true});
  }

  [[nodiscard]] bool may_pass() const {
    const Iteration& iteration = model_.iteration();
    return iteration.has(time_events) && iteration.woke != PollEnd::failed &&
           (iteration.woke || !iteration.must_poll);
  }

  // Time passes only in polls and callbacks, so a pass began at its first callback if it had one,
  // and otherwise as its iteration ended.
  void begin_pass() {
    if (!model_.iteration().pass) show(PassBegan{});
  }

  void end_iteration(const IterationEnded& ended) {
    if (may_pass()) begin_pass();
    show(ended);
  }

  Model model_;
  Judge& judge_;
  std::tuple<Units...> units_;
};

}  // namespace
}  // namespace checker

Verdict check(Trace trace, const Dialect& dialect, const ClauseSet& known, Reach& reach) {
  using namespace checker;
  Judge judge{known, reach};
  // Where one event breaks several clauses, the later are taken to follow from the earlier. So the
  // more particular units go first.
  Reader<Lifetime, Nesting, SetSize, Pollers, Iterations, Hooks, Timeouts, Dispatch, Registration,
         Timers, Finalizers, Clocks, Waits, Results, Calls>
      reader{dialect, judge};
  for (const Record& record : trace) {
    if (judge.is_done()) break;
    reader.read(record);
  }
  return judge.take_verdict();
}

}  // namespace ae::properties
