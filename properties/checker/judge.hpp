#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "properties/checker/checker.hpp"
#include "properties/checker/clause.hpp"
#include "properties/scenario/notation.hpp"

namespace ae::properties::checker {

// Keeps the score for the units of the checker.
//
// Some clauses say that a risky *situation* does no harm. The harm shows later, as a crash or as
// the breach of some ordinary clause, and the situation then takes the blame.
class Judge {
 public:
  Judge(const ClauseSet& known_broken, Reach& reach) : known_broken_(known_broken), reach_(reach) {}

  // The precondition of `clause` has arisen, and `holds` is its conclusion.
  template <class... Arguments>
  bool expect(Clause clause, bool holds, fmt::format_string<const Arguments&...> complaint,
              const Arguments&... arguments) {
    reached(clause);
    if (!holds) broken(clause, fmt::format(complaint, arguments...));
    return holds;
  }

  // For a precondition whose conclusion is checked at another event, or is a MAY.
  void reached(Clause clause) { ++reach_[clause]; }

  void situation(Clause clause);
  [[nodiscard]] bool is_known_broken(Clause clause) const { return known_broken_.contains(clause); }

  // Nothing after this point of the trace can be judged.
  void abandon() { verdict_.cut_short = true; }
  [[nodiscard]] bool is_done() const { return verdict_.cut_short || verdict_.violation; }
  Verdict take_verdict() { return std::move(verdict_); }

 private:
  void broken(Clause symptom, const std::string& complaint);
  [[nodiscard]] Clause to_blame_for(Clause symptom) const;

  const ClauseSet& known_broken_;
  Reach& reach_;
  std::vector<Clause> situations_;
  Verdict verdict_;
};

}  // namespace ae::properties::checker
