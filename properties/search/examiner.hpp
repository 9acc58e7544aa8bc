#pragma once

#include <deque>
#include <optional>
#include <span>
#include <utility>

#include "properties/checker/checker.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Runs scenarios on a subject and checks their traces. It replaces the subject's process once that
// may have been damaged, and remembers what the present one has run.
class Examiner {
 public:
  static constexpr std::size_t longest_history = 10'000;
  // Each scenario that ends only at a time limit uses some up.
  static constexpr int patience = 200;

  Examiner(Subject& subject, const Dialect& dialect) : subject_(subject), dialect_(dialect) {}

  // Says which scenarios are likely to be examined next, so that they can be run together. If
  // another is examined in place of one that has been run, it gets a fresh process.
  void expect(std::span<const Scenario> scenarios);
  void expect_repeats(const Scenario& scenario, std::size_t times);
  Verdict examine(const Scenario& scenario, const ClauseSet& known, Reach& reach);
  // Checks the latest trace again, now that more is known.
  Verdict reconsider(const ClauseSet& known);
  void start_afresh() { may_be_damaged_ = true; }
  void go_on_regardless() { is_suspect_ |= std::exchange(may_be_damaged_, false); }

  // A death that came while something else was being looked for.
  struct StrayDeath {
    Series history;
    Verdict verdict;
  };
  // Reads what has been run ahead, before that is thrown away, and goes on to watch all later
  // scenarios that meet no hazard. `stop_watching` gives the first death among them.
  void watch_for_a_stray_death(const ClauseSet& known);
  std::optional<StrayDeath> stop_watching();

  // Up to the latest scenario, and with it.
  [[nodiscard]] const Series& history() const { return history_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }

  [[nodiscard]] bool has_patience() const { return patience_used_ + used_by_others_ < patience; }
  [[nodiscard]] int patience_used() const { return patience_used_; }
  void share_patience(int used_by_all) { used_by_others_ = used_by_all - patience_used_; }

 private:
  struct Run {
    Scenario scenario;
    Trace trace;
  };

  void discard_unexamined();
  void note_if_fatal(const Verdict& verdict);
  Verdict check_latest(const ClauseSet& known, Reach& reach);

  Subject& subject_;
  Dialect dialect_;
  Series history_;
  std::deque<Run> unexamined_;
  std::size_t most_at_once_ = Subject::most_at_once;
  std::size_t at_once_ = most_at_once_;  // fewer while runs are going to waste
  Trace latest_;
  bool may_be_damaged_ = true;
  bool is_suspect_ = false;  // the process has met a hazard, or been kept in spite of damage
  bool is_watching_ = false;
  std::optional<StrayDeath> stray_death_;
  int patience_used_ = 0;
  int used_by_others_ = 0;
};

}  // namespace ae::properties
