#include "properties/campaign.hpp"

#include "properties/generator.hpp"
#include "properties/shrinker.hpp"
#include "sim_poller/random.hpp"

namespace ae::properties {

Trace Campaign::trace_of(const Scenario& scenario) {
  const Trace trace = subject_.run(scenario, dialect_);
  if (const auto* death = std::get_if<Died>(&trace.back().event)) {
    constexpr int cost_of_hanging = 20;
    if (death->fate == Fate::spun || death->fate == Fate::overflowed) --patience_;
    if (death->fate == Fate::hung) patience_ -= cost_of_hanging;
  }
  return trace;
}

// A failure counts only if it happens in a process that no other scenario has damaged.
std::optional<Violation> Campaign::violation_when_fresh(const Scenario& scenario) {
  subject_.refresh();
  return check(trace_of(scenario), dialect_, broken_).violation;
}

void Campaign::judge(const Scenario& scenario) {
  ++findings_.scenarios;
  findings_.steps += scenario.steps.size();
  const Verdict verdict = check(trace_of(scenario), dialect_, broken_, findings_.reach);
  if (verdict.violation) investigate(scenario);
  if (verdict.violation || verdict.cut_short) subject_.refresh();
}

void Campaign::investigate(const Scenario& scenario) {
  std::optional<Violation> violation = violation_when_fresh(scenario);
  if (!violation) return;
  // Shrinking holds the symptom fixed and lets the blame move, since situations that had no part
  // in the failure fall away with their steps.
  const Clause symptom = violation->symptom;
  const Scenario shrunk = shrink(scenario, [&](const Scenario& candidate) {
    if (patience_ <= 0) return false;
    auto again = violation_when_fresh(candidate);
    if (!again || (again->symptom != symptom && again->clause != violation->clause)) return false;
    violation = std::move(again);
    return true;
  });
  broken_.insert(violation->clause);
  findings_.failures.emplace(violation->clause, Failure{*violation, shrunk, findings_.scenarios});
}

void Campaign::run(const Plan& plan) {
  std::vector<Clause> aims = plan.aims;
  if (aims.empty()) aims.assign(all_clauses.begin(), all_clauses.end());
  std::erase_if(aims, [&](Clause aim) { return unmet_need(aim, dialect_).has_value(); });
  if (aims.empty()) return;

  // Plain defects first, with no risky situation about that could take the blame for them.
  const std::uint64_t warm_up = std::min<std::uint64_t>(plan.scenarios / plan.shards / 10, 4000);
  sim::Random seeds{plan.seed};
  for (std::uint64_t number = 0; number < plan.scenarios && patience_ > 0; ++number) {
    Choices choices{seeds.next()};
    if (number % plan.shards != plan.shard) continue;
    const std::uint64_t turn = number / plan.shards;
    const bool warming_up = turn < warm_up;
    ClauseSet avoid = warming_up ? ClauseSet::all() : broken_;
    if (warming_up && !broken_.contains("SLEEP-6")) avoid.erase("SLEEP-6");
    judge(generate(
        choices, warming_up ? all_clauses[turn % Clause::count] : aims[turn % aims.size()], avoid));
    if (plan.on_progress) plan.on_progress(findings_);
  }
}

}  // namespace ae::properties
