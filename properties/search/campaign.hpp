#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "properties/search/casebook.hpp"
#include "properties/search/enumeration.hpp"
#include "properties/search/examiner.hpp"
#include "properties/search/inquiry.hpp"

namespace ae::properties {

enum class Stopped : std::uint8_t { no, at_a_failure, out_of_patience };

struct Findings {
  Reach reach;
  std::map<Clause, Failure> failures;
  std::map<Clause, std::chrono::duration<double>> time;  // spent on the scenarios aimed at each
  std::uint64_t scenarios = 0;
  std::uint64_t steps = 0;
  Stopped stopped = Stopped::no;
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

// Judges a subject on scenarios one by one. It inquires into each new breach, and from then on
// looks past that defect, so that one does not hide another.
class Campaign {
 public:
  Campaign(Subject& subject, const Dialect& dialect, Shrinking shrinking = Shrinking::on)
      : examiner_(subject, dialect), shrinking_(shrinking) {}

  void judge(const Scenario& scenario);

  // Generates scenarios, aimed at each clause in turn, or enumerates them.
  void run(const Plan& plan);

  // Judges a series as `run` would, and gives the clauses that head what it shows.
  std::vector<Failure> replay(const Series& series);

  [[nodiscard]] const Findings& findings() const { return findings_; }

  // What generated scenarios had better keep clear of.
  [[nodiscard]] const ClauseSet& known() const { return casebook_.known(); }

 private:
  void run_generated(const Plan& plan);
  void run_enumerated(const Plan& plan);
  void take_turn(const Scenario& scenario, const Plan& plan);
  void endure();
  void settle_doubts();

  Verdict examine(const Scenario& scenario);
  void examine_around_known_hazards(const Scenario& scenario);
  bool is_worth_an_inquiry(const Breach& breach, const Verdict& verdict);

  Examiner examiner_;
  Shrinking shrinking_;
  Casebook casebook_;
  Findings findings_;
  std::map<std::pair<Clause, std::vector<Clause>>, int> inquiries_;  // by breach and doubts
  ClauseSet tried_;            // those that enough scenarios have been aimed at
  Series harmless_scenarios_;  // some that met no hazard
};

}  // namespace ae::properties
