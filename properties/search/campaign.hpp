#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "properties/search/lane.hpp"
#include "properties/search/plan.hpp"
#include "properties/search/team.hpp"

namespace ae::properties {

enum class Stopped : std::uint8_t { no, at_a_failure, out_of_patience };

struct Findings : Tally {
  std::map<Clause, Failure> failures{};
  Stopped stopped = Stopped::no;
};

// Judges a subject on many scenarios, and comes out with one finding for each defect.
//
// A long run is shared among lanes, each with a thread and a twin of the subject. Their number
// follows from the length of the run alone, so the findings are the same on any machine.
class Campaign {
 public:
  Campaign(Subject& subject, const Dialect& dialect, Shrinking shrinking = Shrinking::on);

  void judge(const Scenario& scenario);
  void run(const Plan& plan);

  // Judges a series as `run` would, and gives the clauses that head what it shows.
  std::vector<Failure> replay(const Series& series);

  [[nodiscard]] const Findings& findings() const { return findings_; }

  // What generated scenarios had better keep clear of.
  [[nodiscard]] const ClauseSet& known() const { return team_.casebook().known(); }

 private:
  void open_lanes_for(std::uint64_t turns);
  void side_by_side(const std::function<void(Lane&, std::size_t)>& work);
  void take_turns(const Plan& plan, const Schedule& schedule, std::uint64_t begin,
                  std::uint64_t end);
  [[nodiscard]] bool has_a_final_failure(const Plan& plan) const;
  void endure();
  void settle_doubts();
  void take_stock();

  Subject& subject_;
  Dialect dialect_;
  Shrinking shrinking_;
  std::vector<std::unique_ptr<Subject>> twins_;
  Team team_;
  std::deque<Lane> lanes_;
  Findings findings_;
  ClauseSet tried_;  // those that enough scenarios have been aimed at
};

}  // namespace ae::properties
