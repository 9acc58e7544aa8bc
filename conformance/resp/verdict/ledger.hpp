#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "conformance/report/report.hpp"
#include "conformance/resp/verdict/blame.hpp"

namespace ae::conformance {

// What a run has shown of each clause so far.
class Ledger {
 public:
  // With `wire_only`, the clauses about commands take no entries.
  explicit Ledger(bool wire_only);

  std::uint64_t count_a_case() { return ++cases_; }
  void add_time(Rule aim, std::chrono::nanoseconds time) { row(aim).time += time; }
  void reach(Rule rule, const std::string& liberty_taken = {});

  // `before` is what must be sent first, as lines of a file.
  void record(const Finding& finding, const std::string& before = {});

  // A case that was aimed at one clause has broken another.
  void note_in_the_way(Rule aim, Rule broken);

  [[nodiscard]] bool is_reached(Rule rule) const { return row(rule).reach > 0; }
  [[nodiscard]] bool is_broken(Rule rule) const { return row(rule).outcome == Outcome::broken; }
  [[nodiscard]] bool is_news(const Finding& finding) const;

  [[nodiscard]] Report report() const;

 private:
  [[nodiscard]] const Row& row(Rule rule) const { return rows_.at(static_cast<std::size_t>(rule)); }
  Row& row(Rule rule) { return rows_.at(static_cast<std::size_t>(rule)); }
  void mark_broken(Rule rule, const Finding& finding, const std::string& before);

  std::vector<Row> rows_;
  std::uint64_t cases_ = 0;
  std::map<Rule, std::vector<std::string>> failing_;  // the names of the cases, in order
};

}  // namespace ae::conformance
