#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "properties/search/examiner.hpp"
#include "properties/search/inquiry.hpp"
#include "properties/search/team.hpp"

namespace ae::properties {

struct Tally {
  Tally& operator+=(const Tally& other);

  Reach reach;
  std::map<Clause, std::chrono::duration<double>> time;  // spent on the scenarios aimed at each
  std::uint64_t scenarios = 0;
  std::uint64_t steps = 0;
};

// Judges one instance of a subject on scenarios one by one. It inquires into each new breach, and
// from then on its whole team looks past that defect, so that one does not hide another.
class Lane {
 public:
  Lane(std::size_t number, Team& team, Subject& subject, const Dialect& dialect,
       Shrinking shrinking)
      : number_(number), team_(team), examiner_(subject, dialect), shrinking_(shrinking) {}

  // Counts the first scenario, and examines it around known hazards. The others are expected next.
  void judge_first_of(std::span<const Scenario> scenarios, std::optional<Clause> aim = {});
  void expect(std::span<const Scenario> scenarios) { examiner_.expect(scenarios); }
  Verdict examine(const Scenario& scenario);
  // Says whether it ran to its end and met no hazard.
  bool examine_around_known_hazards(const Scenario& scenario);

  // While this lasts, the team holds no meeting without the lane.
  struct Leave {
    void operator()(Lane* lane) const;
  };
  using Membership = std::unique_ptr<Lane, Leave>;
  [[nodiscard]] Membership join_the_team();

  // Tells the team how it is doing, and learns what the others have found.
  void catch_up() { meet({}); }

  [[nodiscard]] bool has_patience() const { return examiner_.has_patience(); }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const Series& harmless_scenarios() const { return harmless_scenarios_; }

 private:
  [[nodiscard]] const ClauseSet& known() const { return team_.casebook().known(); }
  [[nodiscard]] const Breach* gravest_news(const Verdict& verdict) const;
  bool find_a_witness(const Series& history, const Verdict& verdict, const Breach& breach);
  void follow_up(const Examiner::StrayDeath& death);
  bool meet(Team::Report report);

  std::size_t number_;
  Team& team_;
  Examiner examiner_;
  Shrinking shrinking_;
  Tally tally_;
  std::chrono::duration<double> unshared_time_{};  // of running scenarios that are yet to be judged
  Series harmless_scenarios_;                      // some that met no hazard
};

}  // namespace ae::properties
