// A report as a person reads it: the verdict, the findings, and then whatever was not judged.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "conformance/report/report.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {
namespace {

std::string indented(const std::string& text) {
  const std::string shifted = absl::StrReplaceAll("\n" + text, {{"\n", "\n    "}});
  return std::string{absl::StripTrailingAsciiWhitespace(shifted)};
}

std::string on_one_line(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\n", "\\n"}});
}

std::string finding(const Row& head, const Report& report) {
  std::string out =
      fmt::format("\n{} {} ({}): {}.\n  Here, {}:\n{}\n", mark(head), head.id, name(head.level),
                  head.title, head.detail, indented(head.reproducer));
  for (const Evidence& more : head.evidence) {
    out += fmt::format("\n  {}:{}\n", more.heading, indented(more.text));
  }
  std::string consequences;
  for (const Row& row : report.rows) {
    if (row.follows_from != head.id) continue;
    consequences += fmt::format("    {} ({}): {}.\n", row.id, name(row.level), row.title);
  }
  return consequences.empty() ? out : out + "\n  Because of it, these break too:\n" + consequences;
}

std::string findings(const Report& report) {
  std::vector<const Row*> heads;
  for (const Row& row : report.rows) {
    if (row.outcome == Outcome::broken && row.follows_from.empty()) heads.push_back(&row);
  }
  // Rows lie in the order of the specification, so their addresses break the ties.
  std::ranges::sort(heads, {},
                    [](const Row* row) { return std::tuple{row->known, row->level, row}; });
  std::string out;
  for (const Row* head : heads) out += finding(*head, report);
  return out;
}

std::string remark(const Row& row) {
  if (row.outcome == Outcome::passed || row.outcome == Outcome::allowed) {
    return fmt::format("{} times", row.reach);
  }
  if (row.outcome != Outcome::broken) return row.detail;
  return row.follows_from.empty() ? "see above" : "from " + row.follows_from;
}

std::string table(const Report& report, Detail detail) {
  std::string out;
  for (const Row& row : report.rows) {
    const bool is_a_gap = row.outcome == Outcome::not_reached || row.outcome == Outcome::left_out;
    if (detail == Detail::findings && !is_a_gap) continue;
    out += fmt::format("{:<8} {:<8} {:<6} {} ({})\n", mark(row), row.id, name(row.level), row.title,
                       remark(row));
  }
  return out;
}

std::string notes(const Report& report) {
  std::string out;
  for (const auto& [cases, reason] : report.left_out) {
    out += fmt::format("Left out {} {}: {}.\n", cases, cases == 1 ? "case" : "cases", reason);
  }
  if (!report.stopped_because.empty() && exit_status(report) != ExitStatus::could_not_judge) {
    out += fmt::format("The run stopped short: {}.\n", report.stopped_because);
  }
  for (const Row& row : report.rows) {
    if (const std::string advice = advice_to_unlist(row); !advice.empty()) out += advice + "\n";
  }
  return out;
}

std::string totals(const Report& report) {
  const auto count = [&](Outcome outcome, std::optional<Level> level = {}) {
    return std::ranges::count_if(report.rows, [&](const Row& row) {
      return row.outcome == outcome && level.value_or(row.level) == row.level &&
             row.follows_from.empty();
    });
  };
  return fmt::format(
      "{} passed, {} allowed, {} MUST and {} SHOULD broken, {} unsupported, {} untested.",
      count(Outcome::passed), count(Outcome::allowed), count(Outcome::broken, Level::must),
      count(Outcome::broken, Level::should), count(Outcome::unsupported),
      count(Outcome::not_reached) + count(Outcome::left_out));
}

}  // namespace

std::string as_text(const Report& report, Detail detail) {
  std::string out = fmt::format("{}\n{}\n\nSubject: {}\n", conclusion(report), totals(report),
                                on_one_line(report.subject));
  if (!report.dialect.empty()) out += fmt::format("Dialect: {}\n", on_one_line(report.dialect));
  out += fmt::format("Specification {}, seed {}, {} cases\n", report.spec_version, report.seed,
                     report.cases);

  std::string body = findings(report);
  for (const std::string& part : {table(report, detail), notes(report)}) {
    if (!part.empty()) body += "\n" + part;
  }
  // The end of a long report is what stays on the screen.
  if (!body.empty()) out += fmt::format("{}\n{}\n{}\n", body, totals(report), conclusion(report));
  return sim::without_controls(out);
}

}  // namespace ae::conformance
