#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "properties/checker/clause.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"

// SPEC.md in executable form. It shares no code with the loop.
namespace ae::properties {

struct Violation {
  Clause symptom;  // the check that failed
  Clause clause;   // the clause to blame: the symptom, or a risky situation that came before it
  std::string message;
};

struct Verdict {
  std::optional<Violation> violation;
  bool cut_short = false;   // at a known defect, or because the trace was full
  std::size_t records = 0;  // how many were read
};

// Accepts the trace or names the first clause that it breaks, and adds to `reach`.
// It looks past the clauses in `known_broken`, so that one defect does not hide another.
Verdict check(Trace trace, const Dialect& dialect, const ClauseSet& known_broken, Reach& reach);

inline Verdict check(Trace trace, const Dialect& dialect, const ClauseSet& known_broken = {}) {
  Reach unused;
  return check(trace, dialect, known_broken, unused);
}

// What a clause needs that the dialect lacks; nothing if the clause applies.
std::optional<std::string_view> unmet_need(Clause clause, const Dialect& dialect);

}  // namespace ae::properties
