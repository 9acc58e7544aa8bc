#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>

#include "properties/checker/causes.hpp"
#include "properties/checker/checker.hpp"
#include "properties/checker/clause.hpp"
#include "properties/scenario/notation.hpp"

namespace ae::properties::checker {

// A clause, and the other defects that would look like its breach. See Doubts.
struct Charge {
  consteval Charge(const char* id) : clause(id) {}
  Charge(Clause charged) : clause(charged) {}

  [[nodiscard]] Charge following(const Charge& cause, bool applies = true) const {
    Charge doubted = *this;
    if (applies) doubted.doubts.following = doubts.following | cause.with_its_causes();
    return doubted;
  }
  [[nodiscard]] Charge unless(const Charge& other, bool applies = true) const {
    Charge doubted = *this;
    if (applies) doubted.doubts.unless = doubts.unless | other.with_its_causes();
    return doubted;
  }
  [[nodiscard]] ClauseSet with_its_causes() const {
    return ClauseSet{clause} | doubts.all() | possible_causes(clause);
  }

  Clause clause;
  Doubts doubts;
};

// Keeps the score for the units of the checker.
class Judge {
 public:
  Judge(const ClauseSet& known, Reach& reach) : known_(known), reach_(reach) {}

  // The precondition of a clause has arisen, and `holds` is its conclusion.
  template <class... Arguments>
  bool expect(const Charge& charge, bool holds, fmt::format_string<const Arguments&...> complaint,
              const Arguments&... arguments) {
    if (is_done()) return holds;
    reached(charge.clause);
    if (holds) return true;
    if (Breach* breach = open_breach(charge))
      breach->message = fmt::format(complaint, arguments...);
    return false;
  }

  // For a precondition whose conclusion is checked at another event, or is a MAY.
  void reached(Clause clause) { ++reach_[clause]; }

  void hazard(Clause clause) { hazard(clause, step_); }
  void hazard(Clause clause, std::size_t step);

  // Nothing after the breach just found is evidence, whatever its clause.
  void derail();
  void run_out_of_trace();

  void begin_record(std::size_t step) { step_ = step; }
  void begin_outermost_call() { broken_in_this_call_ = {}; }

  [[nodiscard]] bool is_done() const { return verdict_.ending != Ending::finished; }
  Verdict take_verdict();

 private:
  // Null if the verdict has no need of it.
  Breach* open_breach(const Charge& charge);

  const ClauseSet& known_;
  Reach& reach_;
  Verdict verdict_;
  ClauseSet broken_in_this_call_;
  std::size_t step_ = 0;
};

}  // namespace ae::properties::checker
