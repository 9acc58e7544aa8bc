#include "properties/search/examiner.hpp"

#include <utility>

namespace ae::properties {
namespace {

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

  latest_ = subject_.run(scenario, dialect_);
  patience_used_ += cost_in_patience(latest_);
  return check_latest(known, reach);
}

Verdict Examiner::reconsider(const ClauseSet& known) {
  Reach unused;
  return check_latest(known, unused);
}

Verdict Examiner::check_latest(const ClauseSet& known, Reach& reach) {
  Verdict verdict = check(latest_, dialect_, known, reach);
  // What the checker did not read may have held any hazard.
  may_be_damaged_ = verdict.ending != Ending::finished;
  return verdict;
}

}  // namespace ae::properties
