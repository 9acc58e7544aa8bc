#include "conformance/resp/verdict/ledger.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "conformance/resp/cases/case_file.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {

Ledger::Ledger(bool wire_only) {
  for (const auto& [id, level, title] : resp_clauses) {
    Row& row = rows_.emplace_back(Row{std::string{id}, level, std::string{title}});
    if (wire_only && is_about_commands(static_cast<Rule>(rows_.size() - 1))) {
      row.outcome = Outcome::left_out;
      row.detail = "--wire-only does not judge commands";
    }
  }
}

void Ledger::reach(Rule rule, const std::string& liberty_taken) {
  Row& entry = row(rule);
  if (entry.outcome == Outcome::left_out) return;
  ++entry.reach;
  if (entry.outcome == Outcome::broken) return;
  entry.outcome = entry.level == Level::may ? Outcome::allowed : Outcome::passed;
  if (entry.level == Level::may && entry.detail.empty()) entry.detail = liberty_taken;
}

bool Ledger::is_news(const Finding& finding) const {
  if (finding.is_fatal() && !is_broken(Rule::alive)) return true;
  return !is_broken(finding.rule) && row(finding.rule).outcome != Outcome::left_out;
}

void Ledger::mark_broken(Rule rule, const Finding& finding, const std::string& before) {
  Row& entry = row(rule);
  if (entry.outcome == Outcome::left_out) return;
  // The name of a stream says nothing of what went wrong in it.
  std::string name = sim::in_quotes(finding.witness.name);
  if (rule == Rule::streams) name += " on " + sim::printable(finding.shape().command, 20);
  if (!std::ranges::contains(failing_[rule], name)) failing_[rule].push_back(std::move(name));
  if (entry.outcome == Outcome::broken) return;
  entry.outcome = Outcome::broken;
  entry.detail = finding.difference.detail;
  entry.reproducer = before + as_line(finding.witness);
  entry.found_after = cases_;
}

void Ledger::record(const Finding& finding, const std::string& before) {
  const bool is_first_death = finding.is_fatal() && !is_broken(Rule::alive);
  const bool was_broken = is_broken(finding.rule);
  mark_broken(finding.rule, finding, before);
  if (!finding.is_fatal() || finding.rule == Rule::alive) return;
  mark_broken(Rule::alive, finding, before);
  Row& entry = row(finding.rule);
  entry.is_fatal = is_broken(finding.rule);
  if (is_first_death && !was_broken && entry.is_fatal)
    entry.follows_from = clause_of(Rule::alive).id;
}

void Ledger::note_in_the_way(Rule aim, Rule broken) {
  // A broken SHOULD cannot stand in for a MUST that was never reached.
  if (row(broken).level > row(aim).level || row(aim).outcome != Outcome::not_reached) return;
  row(aim).hidden = true;
  row(aim).detail = fmt::format("its cases break {} first", row(broken).id);
}

Report Ledger::report() const {
  Report report{
      .tool = "resp-conform", .spec_version = "1.1", .subject = {}, .cases = cases_, .rows = rows_};
  for (Row& entry : report.rows) {
    if (entry.outcome == Outcome::not_reached || !entry.hidden) continue;
    entry.hidden = false;
    if (entry.outcome != Outcome::broken) entry.detail.clear();
  }
  for (const auto& [rule, names] : failing_) {
    constexpr std::size_t most_named = 5;
    const auto others = std::span{names}.subspan(1);
    if (others.empty()) continue;
    const auto named = others.first(std::min(others.size(), most_named));
    const std::size_t more = others.size() - named.size();
    report.rows.at(static_cast<std::size_t>(rule)).detail +=
        fmt::format(" (also failing: {}{})", fmt::join(named, ", "),
                    more > 0 ? fmt::format(" and {} more", more) : "");
  }
  return report;
}

}  // namespace ae::conformance
