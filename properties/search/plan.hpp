#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "properties/checker/clause.hpp"
#include "properties/search/enumeration.hpp"
#include "properties/subjects/dialect.hpp"

namespace ae::properties {

struct Plan {
  std::uint64_t seed = 1;
  std::uint64_t scenarios = 50'000;
  std::vector<Clause> aims{};  // every clause, if empty

  // Of every `shards` scenarios of the whole run, this one takes the one numbered `shard`, from 0.
  std::uint64_t shard = 0;
  std::uint64_t shards = 1;

  // After each scenario, on whichever thread has judged it.
  std::function<void(std::size_t clauses_broken)> on_progress{};
  std::function<bool(Clause)> stops_at{};  // whether a failure of this clause ends the run
  std::optional<Scope> exhaustive{};       // all of its scenarios, in place of generated ones
};

// The scenarios of a plan's shard, one for each turn. They are generated, aimed at each clause in
// rotation, or else enumerated.
class Schedule {
 public:
  static constexpr std::uint64_t longest_warm_up = 4000;

  Schedule(const Plan& plan, const Dialect& dialect);

  [[nodiscard]] std::uint64_t turns() const { return turns_; }
  // Plain defects come first, in this many turns whose scenarios have no hazard to rule out.
  [[nodiscard]] std::uint64_t warm_up() const { return warm_up_; }

  // Nothing for an enumerated scenario.
  [[nodiscard]] std::optional<Clause> aim(std::uint64_t turn) const;
  // The clauses that have at least so many turns after the warm-up.
  [[nodiscard]] ClauseSet aimed_at(std::uint64_t times) const;
  // Those of the turns from `begin` up to `end`. Generated ones keep clear of the `known` defects.
  [[nodiscard]] Series scenarios(std::uint64_t begin, std::uint64_t end,
                                 const ClauseSet& known) const;

 private:
  [[nodiscard]] Scenario scenario(std::uint64_t turn, const ClauseSet& known) const;
  [[nodiscard]] std::uint64_t share_of(std::uint64_t scenarios) const;

  const Plan& plan_;
  std::vector<Clause> aims_;
  std::vector<Family> families_;
  std::uint64_t turns_ = 0;
  std::uint64_t warm_up_ = 0;
};

}  // namespace ae::properties
