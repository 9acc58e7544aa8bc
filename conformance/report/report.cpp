// What a report amounts to.
#include "conformance/report/report.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

bool has(const Report& report, Outcome outcome, Level level) {
  return std::ranges::any_of(
      report.rows, [&](const Row& row) { return row.outcome == outcome && row.level == level; });
}

bool heads_a_finding(const Row& row) {
  return row.outcome == Outcome::broken && row.follows_from.empty();
}

}  // namespace

bool counts_against(const Row& row, const Report& report) {
  return heads_a_finding(row) && !row.known && (row.level == Level::must || report.strict);
}

bool spoils_the_run(const Row& row, const Report& report) {
  if (row.outcome == Outcome::broken) return !report.stopped_because.empty();
  return row.outcome == Outcome::not_reached && !row.hidden;
}

ExitStatus exit_status(const Report& report) {
  const auto any_row = [&](auto is) {
    return std::ranges::any_of(report.rows, [&](const Row& row) { return is(row, report); });
  };
  if (any_row(counts_against)) return ExitStatus::does_not_conform;
  return any_row(spoils_the_run) || !report.stopped_because.empty() ? ExitStatus::could_not_judge
                                                                    : ExitStatus::conforms;
}

std::string conclusion(const Report& report) {
  const bool breaks_must = has(report, Outcome::broken, Level::must);
  const bool is_whole = !report.partial && report.stopped_because.empty() &&
                        !has(report, Outcome::not_reached, Level::must) &&
                        !has(report, Outcome::left_out, Level::must);
  switch (exit_status(report)) {
    case ExitStatus::could_not_judge:
      return fmt::format("Could not judge: {}.", report.stopped_because.empty()
                                                     ? "some clauses were never reached"
                                                     : report.stopped_because);
    case ExitStatus::does_not_conform:
      if (breaks_must) return "Does not conform.";
      return is_whole ? "Conforms, but not strictly." : "Does not conform strictly.";
    case ExitStatus::conforms: break;
  }
  if (breaks_must) return "Does not conform, but every failure that counts is a known one.";
  if (!is_whole) return "No MUST is broken, of the clauses that were tested.";
  const bool is_strict = !has(report, Outcome::broken, Level::should) &&
                         !has(report, Outcome::left_out, Level::should);
  return is_strict ? "Conforms strictly." : "Conforms.";
}

std::string_view mark(const Row& row) {
  switch (row.outcome) {
    case Outcome::passed: return "ok";
    case Outcome::allowed: return "allowed";
    case Outcome::broken:
      if (!row.follows_from.empty()) return "follows";
      return row.known ? "known" : row.level == Level::must ? "FAIL" : "warn";
    case Outcome::unsupported: return "n/a";
    case Outcome::left_out: return "left-out";
    case Outcome::not_reached: break;
  }
  return "untested";
}

std::string advice_to_unlist(const Row& row) {
  if (!row.known || row.outcome != Outcome::passed) return {};
  return fmt::format("{} now passes: take it off the list of known failures.", row.id);
}

std::vector<std::string> parse_known_failures(std::string_view text,
                                              const std::vector<std::string>& valid_ids) {
  std::vector<std::string> known;
  for (const sim::Line& line : sim::lines_of(text)) {
    for (const std::string& word : line.words) {
      const auto valid = std::ranges::find(
          valid_ids, word, [](const std::string& id) { return absl::AsciiStrToLower(id); });
      if (valid == valid_ids.end()) {
        throw sim::FormatError(
            line.number,
            fmt::format("{} is not a clause's id; comments begin with #", sim::in_quotes(word)));
      }
      known.push_back(*valid);
    }
  }
  return known;
}

std::string as_known_failures(const Report& report) {
  std::string list = fmt::format(
      "# Known failures, for {} --known. Take each off the list once it is mended.\n", report.tool);
  for (const Row& row : report.rows) {
    // A run that did not test a clause cannot show that it has been mended.
    const bool was_tested = row.outcome == Outcome::passed || row.outcome == Outcome::broken;
    const bool is_listed = heads_a_finding(row) || row.is_fatal || (row.known && !was_tested);
    if (!is_listed) continue;
    list += fmt::format("{:<9} # {}: {}\n", row.id, name(row.level), row.title);
  }
  return list;
}

}  // namespace ae::conformance
