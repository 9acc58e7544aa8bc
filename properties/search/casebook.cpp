#include "properties/search/casebook.hpp"

#include <algorithm>
#include <utility>

#include "properties/checker/causes.hpp"

namespace ae::properties {
namespace {

// MUSTs first, and then in the order of SPEC.md.
Clause gravest(const ClauseSet& clauses) {
  return std::ranges::min(clauses.clauses(), {}, &Clause::level);
}

const Witness* first_clear_of(const std::vector<Witness>& witnesses, const ClauseSet& suspects) {
  const auto found = std::ranges::find_if(
      witnesses, [&](const Witness& witness) { return (witness.doubts.all() & suspects).empty(); });
  return found == witnesses.end() ? nullptr : &*found;
}

// What follows only from a broken SHOULD breaks no MUST.
std::optional<Failure> as_a_consequence(const Witness& witness, const ClauseSet& heads) {
  const ClauseSet causes = (witness.doubts.following | witness.doubts.after) & heads;
  if (causes.empty() || !(witness.doubts.unless & heads).empty()) return std::nullopt;
  const Clause cause = gravest(causes);
  if (cause.level() == Level::should && witness.clause.level() == Level::must) return std::nullopt;
  return Failure{witness, cause};
}

}  // namespace

void Casebook::add(Witness witness) {
  // Later breaches cannot clear it of the causes that any breach of its clause may have.
  const Doubts& doubts = witness.doubts;
  const bool is_final = witness.is_a_hazard
                            ? doubts.unless.empty()
                            : possible_causes(witness.clause).includes(doubts.all());
  if (is_final) known_.insert(witness.clause);
  witnesses_[witness.clause].push_back(std::move(witness));
}

bool Casebook::is_news(Clause clause, const ClauseSet& doubts) const {
  if (known_.contains(clause)) return false;
  const auto found = witnesses_.find(clause);
  return found == witnesses_.end() || std::ranges::none_of(found->second, [&](const Witness& w) {
           return doubts.includes(w.doubts.all());
         });
}

bool Casebook::has_a_series(Clause clause) const {
  const auto found = witnesses_.find(clause);
  return found != witnesses_.end() &&
         std::ranges::any_of(found->second, takes_several_runs, &Witness::series);
}

ClauseSet Casebook::open_doubts() const {
  ClauseSet open;
  for (const auto& [clause, witnesses] : witnesses_) {
    if (first_clear_of(witnesses, ClauseSet::all()) != nullptr) continue;
    for (const Witness& witness : witnesses) open = open | witness.doubts.all();
  }
  return open - known_;
}

// A clause heads a finding if it has a witness that no other head can explain.
ClauseSet Casebook::heads() const {
  ClauseSet heads;
  ClauseSet undecided;
  for (const auto& [clause, witnesses] : witnesses_) undecided.insert(clause);
  while (!undecided.empty()) {
    const ClauseSet before = undecided;
    for (const Clause clause : before.clauses()) {
      const std::vector<Witness>& witnesses = witnesses_.at(clause);
      const bool stands_alone = first_clear_of(witnesses, heads | undecided) != nullptr;
      const bool is_explained = first_clear_of(witnesses, heads) == nullptr;
      if (stands_alone) heads.insert(clause);
      if (stands_alone || is_explained) undecided.erase(clause);
    }
    const bool explain_one_another = undecided.includes(before);
    if (explain_one_another) {
      heads.insert(gravest(undecided));
      undecided.erase(gravest(undecided));
    }
  }
  return heads;
}

std::map<Clause, Failure> Casebook::failures() const {
  const ClauseSet all_heads = heads();
  std::map<Clause, Failure> failures;
  for (const auto& [clause, witnesses] : witnesses_) {
    if (all_heads.contains(clause)) {
      const Witness* clearest = first_clear_of(witnesses, all_heads);
      failures.emplace(clause, Failure{clearest == nullptr ? witnesses.front() : *clearest});
      continue;
    }
    for (const Witness& witness : witnesses) {
      if (const auto failure = as_a_consequence(witness, all_heads))
        failures.emplace(clause, *failure);
    }
  }
  return failures;
}

std::optional<Clause> Casebook::head_of(Clause clause) const {
  const auto found = witnesses_.find(clause);
  if (found == witnesses_.end()) return std::nullopt;
  const ClauseSet all_heads = heads();
  if (all_heads.contains(clause)) return clause;
  return gravest(found->second.front().doubts.all() & all_heads);
}

}  // namespace ae::properties
