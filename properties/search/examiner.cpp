#include "properties/search/examiner.hpp"

#include <utility>

namespace ae::properties {
namespace {

constexpr std::size_t longest_history = 10'000;

int cost_in_patience(Trace trace) {
  const auto* death = trace.empty() ? nullptr : std::get_if<Died>(&trace.back().event);
  if (death == nullptr) return 0;
  switch (death->fate) {
    case Fate::hung: return 20;
    case Fate::hoarded:
    case Fate::spun: return 1;
    default: return 0;
  }
}

}  // namespace

Verdict Examiner::examine(const Scenario& scenario, const ClauseSet& known, Reach& reach) {
  if (may_be_damaged_ || history_.size() == longest_history) subject_.refresh();
  if (subject_.is_fresh()) history_.clear();
  history_.push_back(scenario);
  history_.back().times = 1;

  const Trace trace = subject_.run(scenario, dialect_);
  patience_ -= cost_in_patience(trace);
  Verdict verdict = check(trace, dialect_, known, reach);
  // What the checker did not read may have held any hazard.
  may_be_damaged_ = verdict.ending != Ending::finished;
  return verdict;
}

}  // namespace ae::properties
