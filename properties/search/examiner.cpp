#include "properties/search/examiner.hpp"

#include <algorithm>
#include <ranges>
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

void Examiner::expect(std::span<const Scenario> scenarios) {
  if (!unexamined_.empty()) {
    const Scenario& next = unexamined_.front().scenario;
    may_be_damaged_ |= next.seed != scenarios.front().seed || next.steps != scenarios.front().steps;
    if (!may_be_damaged_) return;
    discard_unexamined();
  } else if (scenarios.size() > at_once_) {
    at_once_ = std::min(at_once_ + 1, most_at_once_);
  }
  scenarios = scenarios.first(std::min(scenarios.size(), at_once_));
  if (std::exchange(may_be_damaged_, false) || history_.size() >= longest_history)
    subject_.refresh();
  if (subject_.is_fresh()) {
    history_.clear();
    is_suspect_ = false;
  }
  const std::vector<Trace> traces = subject_.run_several(scenarios, dialect_);
  for (const auto& [scenario, trace] : std::views::zip(scenarios, traces)) {
    unexamined_.push_back({{scenario.seed, scenario.steps}, trace});
  }
}

void Examiner::expect_repeats(const Scenario& scenario, std::size_t times) {
  if (unexamined_.empty()) expect(Series(std::min(times, most_at_once_), scenario));
}

// If damage makes later scenarios hang, running them ahead only wastes their time limits.
void Examiner::discard_unexamined() {
  if (cost_in_patience(unexamined_.back().trace) > 0) most_at_once_ = 1;
  at_once_ = std::clamp<std::size_t>(at_once_ / 2, 1, most_at_once_);
  unexamined_.clear();
}

Verdict Examiner::examine(const Scenario& scenario, const ClauseSet& known, Reach& reach) {
  expect({&scenario, 1});
  history_.push_back(std::move(unexamined_.front().scenario));
  latest_ = unexamined_.front().trace;
  unexamined_.pop_front();
  patience_used_ += cost_in_patience(latest_);
  Verdict verdict = check_latest(known, reach);
  is_suspect_ |= !verdict.hazards.empty();
  if (is_watching_ && !is_suspect_) note_if_fatal(verdict);
  return verdict;
}

void Examiner::watch_for_a_stray_death(const ClauseSet& known) {
  while (!may_be_damaged_ && !unexamined_.empty()) {
    Reach unused;
    note_if_fatal(examine(Scenario{unexamined_.front().scenario}, known, unused));
  }
  is_watching_ = true;
}

std::optional<Examiner::StrayDeath> Examiner::stop_watching() {
  is_watching_ = false;
  return std::exchange(stray_death_, std::nullopt);
}

void Examiner::note_if_fatal(const Verdict& verdict) {
  if (stray_death_ || verdict.breaches.empty() || verdict.breaches.back().clause != "CALL-1")
    return;
  stray_death_ = {history_, verdict};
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
