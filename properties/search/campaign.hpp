#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "properties/checker/checker.hpp"
#include "properties/search/enumeration.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

struct Failure {
  Violation violation;
  Scenario scenario;          // shrunk
  std::uint64_t found_after;  // how many scenarios it took
};

struct Findings {
  Reach reach;
  std::map<Clause, Failure> failures;
  std::uint64_t scenarios = 0;
  std::uint64_t steps = 0;
  bool ended_early = false;
};

struct Plan {
  std::uint64_t seed = 1;
  std::uint64_t scenarios = 50'000;
  std::vector<Clause> aims{};  // every clause, if empty

  // Of every `shards` scenarios of the whole run, this one takes the one numbered `shard`, from 0.
  std::uint64_t shard = 0;
  std::uint64_t shards = 1;

  std::function<void(const Findings&)> on_progress{};
  std::function<bool(Clause)> stops_at{};  // whether a failure of this clause ends the run
  std::optional<Scope> exhaustive{};       // all of its scenarios, in place of generated ones
};

enum class Shrinking : std::uint8_t { on, off };

// Judges a subject on scenarios one by one. It shrinks each new failure, and from then on looks
// past that defect, so that one does not hide another.
class Campaign {
 public:
  Campaign(Subject& subject, const Dialect& dialect, Shrinking shrinking = Shrinking::on)
      : subject_(subject), dialect_(dialect), shrinking_(shrinking) {}

  void judge(const Scenario& scenario);

  // Generates scenarios, aimed at each clause in turn, or enumerates them.
  void run(const Plan& plan);

  [[nodiscard]] const Findings& findings() const { return findings_; }

 private:
  void run_generated(const Plan& plan);
  void run_enumerated(const Plan& plan);
  void take_turn(const Scenario& scenario, const Plan& plan);
  Trace trace_of(const Scenario& scenario);
  std::optional<Violation> violation_when_fresh(const Scenario& scenario);
  void investigate(const Scenario& scenario);

  Subject& subject_;
  Dialect dialect_;
  Shrinking shrinking_;
  Findings findings_;
  ClauseSet broken_;
  int patience_ = 200;  // for scenarios that end only at a time limit
};

}  // namespace ae::properties
