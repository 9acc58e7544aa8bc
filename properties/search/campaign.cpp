#include "properties/search/campaign.hpp"

#include <algorithm>

#include "properties/search/generator.hpp"
#include "properties/search/shrinker.hpp"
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
  const auto still_fails = [&](const Scenario& candidate) {
    if (patience_ <= 0) return false;
    auto again = violation_when_fresh(candidate);
    if (!again) return false;
    const bool same_symptom = again->symptom == symptom || again->symptom == violation->symptom;
    if (!same_symptom && again->clause != violation->clause) return false;
    violation = std::move(again);
    return true;
  };
  const Scenario shrunk = shrinking_ == Shrinking::on ? shrink(scenario, still_fails) : scenario;
  broken_.insert(violation->clause);
  findings_.failures.emplace(violation->clause, Failure{*violation, shrunk, findings_.scenarios});
}

void Campaign::take_turn(const Scenario& scenario, const Plan& plan) {
  judge(scenario);
  if (plan.on_progress) plan.on_progress(findings_);
  const auto is_final = [&](const auto& failure) { return plan.stops_at(failure.first); };
  findings_.ended_early =
      patience_ <= 0 || (plan.stops_at && std::ranges::any_of(findings_.failures, is_final));
}

void Campaign::run(const Plan& plan) {
  plan.exhaustive ? run_enumerated(plan) : run_generated(plan);
}

void Campaign::run_enumerated(const Plan& plan) {
  for (const Family& family : families_in(*plan.exhaustive)) {
    const std::uint64_t size = family.size();
    for (auto number = plan.shard; number < size && !findings_.ended_early; number += plan.shards) {
      take_turn(family[number], plan);
    }
  }
}

void Campaign::run_generated(const Plan& plan) {
  std::vector<Clause> aims = plan.aims;
  if (aims.empty()) aims.assign(all_clauses.begin(), all_clauses.end());
  std::erase_if(aims, [&](Clause aim) { return unmet_need(aim, dialect_).has_value(); });
  if (aims.empty()) return;

  // Plain defects first, with no risky situation about that could take the blame for them.
  const std::uint64_t warm_up = std::min<std::uint64_t>(plan.scenarios / plan.shards / 10, 4000);
  sim::Random seeds{plan.seed};
  for (std::uint64_t number = 0; number < plan.scenarios && !findings_.ended_early; ++number) {
    Choices choices{seeds.next()};
    if (number % plan.shards != plan.shard) continue;
    const std::uint64_t turn = number / plan.shards;
    const bool warming_up = turn < warm_up;
    ClauseSet avoid = warming_up ? ClauseSet::all() : broken_;
    if (warming_up && !broken_.contains("SLEEP-6")) avoid.erase("SLEEP-6");
    const Clause aim = warming_up ? all_clauses[turn % Clause::count] : aims[turn % aims.size()];
    take_turn(generate(choices, aim, avoid), plan);
  }
}

}  // namespace ae::properties
