#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/checker/clause.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"

// SPEC.md in executable form. It shares no code with the loop.
namespace ae::properties {

// Other defects that would leave the same evidence. They matter only if the subject proves to have
// one, and then the breach heads no finding of its own.
struct Doubts {
  [[nodiscard]] ClauseSet all() const { return following | after | unless; }

  ClauseSet following{};  // with such a defect the clause is false all the same, as a consequence
  ClauseSet after{};      // the same, of those that were broken earlier in the same call
  ClauseSet unless{};     // with such a defect the evidence says nothing about the clause
};

// The trace makes this clause's statement false.
struct Breach {
  Clause clause;
  std::string message;
  Doubts doubts{};
  std::size_t hazards = 0;  // how many of the verdict's had arisen by then
  bool derails = false;     // so that nothing after it is evidence
};

// A risky situation, such as a negative descriptor, of which a clause says that it does no harm.
// The checker only notes it. Whether it caused a breach takes an experiment: search/inquiry.hpp.
struct Hazard {
  Clause clause;
  std::size_t step;  // that set it up

  bool operator==(const Hazard&) const = default;
};

enum class Ending : std::uint8_t {
  finished,
  derailed,      // by a breach, known or new, after which the loop's state is anyone's guess
  known_hazard,  // at the last of the hazards
  trace_full,
};

struct Verdict {
  std::vector<Breach> breaches;
  std::vector<Hazard> hazards;
  Ending ending = Ending::finished;
};

// Names the clauses that the trace breaks, and adds to `reach`. It leaves out those in `known`, so
// that one defect does not hide another, and stops at a hazard that is known to do harm.
Verdict check(Trace trace, const Dialect& dialect, const ClauseSet& known, Reach& reach);

inline Verdict check(Trace trace, const Dialect& dialect, const ClauseSet& known = {}) {
  Reach unused;
  return check(trace, dialect, known, unused);
}

// What a clause needs that the dialect lacks; nothing if the clause applies.
std::optional<std::string_view> unmet_need(Clause clause, const Dialect& dialect);

}  // namespace ae::properties
