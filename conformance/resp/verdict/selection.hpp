#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "conformance/report/report.hpp"
#include "conformance/resp/cases/abilities.hpp"
#include "conformance/resp/plan.hpp"
#include "conformance/resp/verdict/blame.hpp"

namespace ae::conformance {

enum class Obstacle : std::uint8_t {
  lacks_a_command,
  other_databases,
  not_disposable,
  cannot_delete,
  cannot_be_emptied,
  wire_only,
  fatal,
  known_difference,
  splits_fail,
};

// Fits each case to the server and to the user's wishes, or leaves it out and keeps count.
class Selection {
 public:
  Selection(const RespPlan& plan, const Abilities& abilities, bool can_restart);

  // A built-in case, or one of the user's, goes whole or not at all.
  std::optional<Case> fitted(Case one);

  // A stream loses only the requests that cannot go.
  std::optional<Case> trimmed(Case stream);

  // Whether a case that has passed whole is to go in pieces.
  bool is_to_be_cut(const Case& in_pieces);

  // Later streams do without what went wrong, so that they can find something else.
  void steer_around(const Finding& finding);

  void leave_out(const Case& one, Obstacle obstacle);

  // Writes what was left out, and marks the clauses that went untested for it.
  void account(Report& report) const;

 private:
  std::optional<Obstacle> fit(Request& request) const;
  [[nodiscard]] bool is_wanted(const Case& one) const;
  [[nodiscard]] bool is_wanted(Rule rule) const { return plan_.wanted.contains(rule); }
  bool drop_a_known_difference(Case& stream) const;

  const RespPlan& plan_;
  const Abilities& abilities_;
  std::set<Rule> fatal_;    // none of their cases is sent
  std::set<Rule> avoided_;  // streams do without their traits
  std::vector<Shape> wrong_shapes_;
  bool cuts_only_small_requests_ = false;
  std::map<Obstacle, std::uint64_t> left_out_;
  std::map<Obstacle, std::uint64_t> left_out_in_part_;
  std::map<Rule, Obstacle> obstacle_to_;
};

}  // namespace ae::conformance
