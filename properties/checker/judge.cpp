#include "properties/checker/judge.hpp"

#include <algorithm>

namespace ae::properties::checker {

void Judge::situation(Clause clause) {
  reached(clause);
  if (is_known_broken(clause)) return abandon();
  if (situations_.empty() || situations_.back() != clause) situations_.push_back(clause);
}

void Judge::broken(Clause symptom, const std::string& complaint) {
  if (is_done() || is_known_broken(symptom)) return;
  verdict_.violation = {symptom, to_blame_for(symptom), complaint};
}

// When in doubt the charge is the lighter one: a loop does not fail a MUST because of what followed
// a situation that it only SHOULD survive.
Clause Judge::to_blame_for(Clause symptom) const {
  const bool is_a_situation = std::ranges::count(situations_, symptom) > 0;
  if (is_a_situation && symptom.level() == Level::should) return symptom;
  const auto lighter = std::ranges::find(situations_, Level::should, &Clause::level);
  if (lighter != situations_.end()) return *lighter;
  if (situations_.empty() || is_a_situation || symptom == "SLEEP-6") return symptom;
  return situations_.back();
}

}  // namespace ae::properties::checker
