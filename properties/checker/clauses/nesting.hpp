#pragma once

#include <variant>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Re-entrancy": NEST.
class Nesting : public Unit {
 public:
  using Unit::Unit;

  void on(const Process& call) {
    if (model.iterations.empty()) return;
    judge.hazard("NEST-1");
    if (model.is_in_a_batch() && any(call.flags, all_events)) judge.hazard("NEST-2");
    if (!any(call.flags, time_events)) return;
    if (model.is_inside_a_finalizer()) judge.hazard("NEST-5");
    for (const auto& frame : model.stack) {
      const Entered* entered = std::get_if<Entered>(&frame);
      if (const auto* fired = std::get_if<TimerCalled>(entered)) {
        const Timer* timer = model.timer_labelled(fired->label);
        judge.hazard(timer != nullptr && timer->ended ? Clause{"NEST-4"} : "NEST-3");
      }
    }
  }

  // The same situation, reached from the other side: the nested iteration is already under way.
  void on(const Cancel& call) {
    const Timer* timer = model.timer_with_id(call.id);
    const bool nests_a_pass = model.iterations.size() > 1 && model.iteration().has(time_events);
    if (nests_a_pass && timer != nullptr && timer->running > 0 && !timer->ended)
      judge.hazard("NEST-4");
  }

  void on(const FileCalled& call) {
    const Entry* entry = model.iteration().entry(call.fd);
    if (entry != nullptr && entry->served_by_nested) {
      judge.expect("NEST-2", false, "descriptor {} was served by a nested call, and then again",
                   call.fd);
    }
  }

  void on(const TimerCalled& call) {
    if (is_running(call.label)) {
      judge.expect("NEST-3", false, "t{} fired inside its own callback", call.label);
    }
  }

  void on(const Finalized& call) {
    const bool is_by_a_pass = model.innermost<Process>() != nullptr;
    if (is_by_a_pass && is_running(call.label)) {
      judge.expect("NEST-4", false, "t{} was finalized inside its own callback", call.label);
    }
  }

 private:
  [[nodiscard]] bool is_running(int label) const {
    const Timer* timer = model.timer_labelled(label);
    return timer != nullptr && timer->running > 0;
  }
};

}  // namespace ae::properties::checker
