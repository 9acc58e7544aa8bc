#include "properties/search/plan.hpp"

#include <algorithm>

#include "properties/checker/checker.hpp"
#include "properties/search/generator.hpp"
#include "sim_poller/random.hpp"

namespace ae::properties {

Schedule::Schedule(const Plan& plan, const Dialect& dialect) : plan_(plan), aims_(plan.aims) {
  if (plan.exhaustive) {
    families_ = families_in(*plan.exhaustive);
    for (const Family& family : families_) turns_ += share_of(family.size());
    return;
  }
  if (aims_.empty()) aims_.assign(all_clauses.begin(), all_clauses.end());
  std::erase_if(aims_, [&](Clause aim) { return unmet_need(aim, dialect).has_value(); });
  if (aims_.empty()) return;
  turns_ = share_of(plan.scenarios);
  warm_up_ = std::min(plan.scenarios / plan.shards / 10, longest_warm_up);
}

std::uint64_t Schedule::share_of(std::uint64_t scenarios) const {
  return scenarios / plan_.shards + (plan_.shard < scenarios % plan_.shards ? 1 : 0);
}

std::optional<Clause> Schedule::aim(std::uint64_t turn) const {
  if (plan_.exhaustive) return std::nullopt;
  return turn < warm_up_ ? all_clauses[turn % Clause::count] : aims_[turn % aims_.size()];
}

ClauseSet Schedule::aimed_at(std::uint64_t times) const {
  ClauseSet clauses;
  if (plan_.exhaustive || turns_ - warm_up_ < times * aims_.size()) return clauses;
  for (const Clause clause : aims_) clauses.insert(clause);
  return clauses;
}

Series Schedule::scenarios(std::uint64_t begin, std::uint64_t end, const ClauseSet& known) const {
  Series series;
  for (std::uint64_t turn = begin; turn < end; ++turn) series.push_back(scenario(turn, known));
  return series;
}

Scenario Schedule::scenario(std::uint64_t turn, const ClauseSet& known) const {
  for (const Family& family : families_) {
    const std::uint64_t share = share_of(family.size());
    if (turn < share) return family[turn * plan_.shards + plan_.shard];
    turn -= share;
  }
  sim::Random seeds{plan_.seed};
  seeds.skip(turn * plan_.shards + plan_.shard);
  sim::Choices choices{seeds.next()};
  ClauseSet avoid = turn < warm_up_ ? ClauseSet::all() : known;
  if (!known.contains("SLEEP-6")) avoid.erase("SLEEP-6");
  return generate(choices, aim(turn).value(), avoid);
}

}  // namespace ae::properties
