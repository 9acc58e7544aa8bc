#pragma once

#include "properties/checker/checker.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Runs scenarios on a subject and checks their traces. It replaces the subject's process once that
// may have been damaged, and remembers what the present one has run.
class Examiner {
 public:
  Examiner(Subject& subject, const Dialect& dialect) : subject_(subject), dialect_(dialect) {}

  Verdict examine(const Scenario& scenario, const ClauseSet& known, Reach& reach);
  void start_afresh() { may_be_damaged_ = true; }

  // Up to the latest scenario, and with it.
  [[nodiscard]] const Series& history() const { return history_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }

  // Each scenario that ends only at a time limit uses some up.
  [[nodiscard]] bool has_patience() const { return patience_ > 0; }

 private:
  Subject& subject_;
  Dialect dialect_;
  Series history_;
  bool may_be_damaged_ = true;
  int patience_ = 200;
};

}  // namespace ae::properties
