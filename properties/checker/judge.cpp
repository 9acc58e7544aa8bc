#include "properties/checker/judge.hpp"

#include <algorithm>
#include <utility>

namespace ae::properties::checker {
namespace {

// After these the loop holds what the model says that it holds, so the rest of the trace can still
// be judged: they concern when it wakes, what it calls and returns, and what it leaves behind.
bool leaves_the_state_known(Clause clause) {
  static const ClauseSet clauses{
      "CALL-2",  "FILE-5",  "ITER-2",   "ITER-4",   "ITER-5",   "ITER-6",  "HOOK-1",  "HOOK-2",
      "HOOK-3",  "HOOK-4",  "SLEEP-1",  "SLEEP-2",  "SLEEP-3",  "SLEEP-4", "SLEEP-5", "SLEEP-7",
      "SLEEP-8", "DISP-1",  "DISP-3",   "DISP-4",   "DISP-5",   "DISP-7",  "DISP-8",  "DISP-9",
      "DISP-10", "TIME-3",  "TIME-4",   "TIME-6",   "TIME-7",   "TIME-8",  "TIME-12", "FINAL-2",
      "FINAL-3", "LIFE-3",  "LIFE-4",   "LIFE-6",   "LIFE-7",   "LIFE-8",  "CLOCK-2", "CLOCK-3",
      "CLOCK-4", "CLOCK-5", "POLLER-1", "POLLER-2", "POLLER-3", "WAIT-1",  "WAIT-2",  "WAIT-3",
      "WAIT-4",  "WAIT-5"};
  return clauses.contains(clause);
}

}  // namespace

void Judge::hazard(Clause clause, std::size_t step) {
  if (is_done()) return;
  verdict_.hazards.push_back({clause, step});
  if (known_.contains(clause)) verdict_.ending = Ending::known_hazard;
}

void Judge::derail() {
  if (!is_done()) verdict_.ending = Ending::derailed;
}

void Judge::run_out_of_trace() { verdict_.ending = Ending::trace_full; }

Breach* Judge::open_breach(const Charge& charge) {
  const Clause clause = charge.clause;
  const ClauseSet itself{clause};
  // What went wrong earlier in the same call may have led to this. If it did not, some other
  // scenario will show this breach alone.
  const Doubts doubts{.following = (charge.doubts.following | possible_causes(clause)) - itself,
                      .after = broken_in_this_call_ - itself,
                      .unless = charge.doubts.unless - itself};
  broken_in_this_call_.insert(clause);
  const bool derails = !leaves_the_state_known(clause);
  if (derails) derail();

  const auto says_as_much = [&](const Breach& earlier) {
    return earlier.clause == clause && doubts.all().includes(earlier.doubts.all());
  };
  if (known_.contains(clause) || std::ranges::any_of(verdict_.breaches, says_as_much))
    return nullptr;
  verdict_.breaches.push_back({clause, {}, doubts, verdict_.hazards.size(), derails});
  return &verdict_.breaches.back();
}

// A hazard has been survived only if the scenario ran to its end.
Verdict Judge::take_verdict() {
  if (!is_done()) {
    for (const Hazard& survived : verdict_.hazards) reached(survived.clause);
  }
  return std::move(verdict_);
}

}  // namespace ae::properties::checker
