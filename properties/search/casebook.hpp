#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "properties/checker/checker.hpp"
#include "properties/scenario/scenario.hpp"

namespace ae::properties {

// A scenario, or a series of them, that shows a clause to be broken.
struct Witness {
  Clause clause;
  std::string message;
  Series series;
  Doubts doubts{};
  bool is_a_hazard = false;       // it does harm, and so is to be steered around
  std::string as_first_seen{};    // the message, of the trace that the inquiry began with
  std::uint64_t found_after = 0;  // how many scenarios it took
};

inline bool takes_several_runs(const Series& series) {
  return series.size() > 1 || series.back().times > 1;
}

struct Failure {
  Witness witness;
  std::optional<Clause> follows_from{};  // the clause that heads its finding, if this does not
};

// Collects witnesses, and works out which of them show one defect. The outcome does not depend on
// the order in which they came.
class Casebook {
 public:
  void add(Witness witness);

  // Those about which there is no more to learn.
  [[nodiscard]] const ClauseSet& known() const { return known_; }
  // Whether a witness with these doubts would say more than those at hand.
  [[nodiscard]] bool is_news(Clause clause, const ClauseSet& doubts) const;
  [[nodiscard]] bool has_a_series(Clause clause) const;
  // The clauses whose breach, if it were found, would explain a witness.
  [[nodiscard]] ClauseSet open_doubts() const;

  [[nodiscard]] std::map<Clause, Failure> failures() const;
  // The clause that heads the finding which accounts for a witness of this one.
  [[nodiscard]] std::optional<Clause> head_of(Clause clause) const;

 private:
  [[nodiscard]] ClauseSet heads() const;

  std::map<Clause, std::vector<Witness>> witnesses_;
  ClauseSet known_;
};

}  // namespace ae::properties
