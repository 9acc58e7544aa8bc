#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "properties/search/casebook.hpp"

namespace ae::properties {

// What an inquiry would be about: a breach, and all else that could be to blame for it.
struct Suspicion {
  Clause clause;
  ClauseSet doubts;
};

// What the lanes of a campaign know together. It changes only at a meeting, for which every lane
// that has joined must have come. Each comes at a point that its own work decides, and they are
// heard in order. So nothing depends on which is quicker, or on how many processors there are.
class Team {
 public:
  struct Report {
    std::uint64_t scenarios = 0;  // so far
    int patience_used = 0;        // so far
    std::optional<Witness> witness{};
    std::optional<Suspicion> claim{};
  };

  void join();
  // Waits for the meeting, and says whether the lane may inquire into its claim.
  bool meet(std::size_t lane, Report report);
  // With a last report, for which it does not wait.
  void leave(std::size_t lane, Report report);

  // These are as of the latest meeting.
  [[nodiscard]] const Casebook& casebook() const { return casebook_; }
  [[nodiscard]] const std::map<Clause, Failure>& failures() const { return failures_; }
  [[nodiscard]] bool is_worth_an_inquiry(const Suspicion& suspicion) const;
  [[nodiscard]] std::uint64_t scenarios() const { return scenarios_; }
  [[nodiscard]] int patience_used() const { return patience_used_; }

 private:
  using Topic = std::pair<Clause, std::vector<Clause>>;

  struct Seat {
    Report report;
    bool may_inquire = false;
  };

  void meet_if_all_are_here();
  void hear_reports();
  void decide_claims(const ClauseSet& newly_known);

  std::mutex mutex_;
  std::condition_variable adjourned_;
  std::map<std::size_t, Seat> seats_;
  int joined_ = 0;
  int waiting_ = 0;
  std::uint64_t meetings_ = 0;

  Casebook casebook_;
  std::map<Clause, Failure> failures_;
  std::map<Topic, int> inquiries_;
  std::uint64_t scenarios_ = 0;
  int patience_used_ = 0;
};

}  // namespace ae::properties
