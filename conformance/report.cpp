#include "conformance/report.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "properties/text_file.hpp"

namespace ae::conformance {
namespace {

std::string_view name(Outcome outcome) {
  static constexpr std::array names{"passed", "broken", "unsupported", "not-reached"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::ptrdiff_t count(const Report& report, Outcome outcome, std::optional<Level> level = {}) {
  return std::ranges::count_if(report.rows, [&](const Row& row) {
    return row.outcome == outcome && level.value_or(row.level) == row.level;
  });
}

std::string_view label(const Row& row) {
  switch (row.outcome) {
    case Outcome::passed: return "ok";
    case Outcome::broken: return row.known ? "known" : row.level == Level::must ? "FAIL" : "warn";
    case Outcome::unsupported: return "n/a";
    case Outcome::not_reached: break;
  }
  return "untested";
}

std::string remark(const Row& row) {
  if (row.outcome == Outcome::passed) return fmt::format("{} times", row.reach);
  return row.outcome == Outcome::broken ? "see below" : row.detail;
}

std::string conclusion(const Report& report) {
  const bool breaks_must = count(report, Outcome::broken, Level::must) > 0;
  const bool breaks_should = count(report, Outcome::broken, Level::should) > 0;
  switch (exit_status(report)) {
    case ExitStatus::could_not_judge: return "Could not judge: some clauses were never reached.";
    case ExitStatus::does_not_conform:
      return breaks_must ? "Does not conform." : "Conforms, but not strictly.";
    case ExitStatus::conforms: break;
  }
  if (breaks_must) return "Does not conform, but every failure that counts is a known one.";
  return breaks_should ? "Conforms." : "Conforms strictly.";
}

}  // namespace

bool counts_against(const Row& row, const Report& report) {
  return row.outcome == Outcome::broken && !row.known &&
         (row.level == Level::must || report.strict);
}

ExitStatus exit_status(const Report& report) {
  const auto fails = [&](const Row& row) { return counts_against(row, report); };
  if (std::ranges::any_of(report.rows, fails)) return ExitStatus::does_not_conform;
  // A defect can hide a clause from every scenario. With no defect, the run was too short.
  const bool too_short = count(report, Outcome::not_reached) > 0 && !report.hides_clauses;
  return too_short ? ExitStatus::could_not_judge : ExitStatus::conforms;
}

std::vector<std::string> parse_known_failures(std::string_view text,
                                              const std::vector<std::string>& valid_ids) {
  std::vector<std::string> known;
  for (const properties::Line& line : properties::lines_of(text)) {
    for (const std::string& word : line.words) {
      const auto valid = std::ranges::find(
          valid_ids, word, [](const std::string& id) { return absl::AsciiStrToLower(id); });
      if (valid == valid_ids.end()) {
        throw properties::FormatError(line.number,
                                      fmt::format("{} is not a clause's id; comments begin with #",
                                                  properties::in_quotes(word)));
      }
      known.push_back(*valid);
    }
  }
  return known;
}

std::string as_text(const Report& report) {
  std::string out = fmt::format("Subject: {}\n", report.subject);
  if (!report.dialect.empty()) out += fmt::format("Dialect: {}\n", report.dialect);
  out += fmt::format("Specification {}, seed {}, {} cases\n\n", report.spec_version, report.seed,
                     report.cases);
  for (const Row& row : report.rows) {
    out += fmt::format("{:<8} {:<8} {:<6} {} ({})\n", label(row), row.id, name(row.level),
                       row.title, remark(row));
  }
  for (const Row& row : report.rows) {
    if (row.outcome == Outcome::broken) {
      const std::string indented = absl::StrReplaceAll("\n" + row.reproducer, {{"\n", "\n    "}});
      out += fmt::format("\n{} {} ({}): {}.\n  Here, {}:\n{}\n", label(row), row.id,
                         name(row.level), row.title, row.detail,
                         std::string{absl::StripTrailingAsciiWhitespace(indented)});
    } else if (row.known && row.outcome == Outcome::passed) {
      out += fmt::format("\n{} now passes: take it off the list of known failures.\n", row.id);
    }
  }
  return out + fmt::format(
                   "\n{} passed, {} MUST and {} SHOULD broken, {} unsupported, {} untested.\n{}\n",
                   count(report, Outcome::passed), count(report, Outcome::broken, Level::must),
                   count(report, Outcome::broken, Level::should),
                   count(report, Outcome::unsupported), count(report, Outcome::not_reached),
                   conclusion(report));
}

std::string as_json(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json clauses = Json::array();
  for (const Row& row : report.rows) {
    Json& clause = clauses.emplace_back(Json{{"id", row.id},
                                             {"level", name(row.level)},
                                             {"title", row.title},
                                             {"outcome", name(row.outcome)},
                                             {"known", row.known},
                                             {"reach", row.reach},
                                             {"detail", row.detail}});
    if (row.outcome != Outcome::broken) continue;
    clause["reproducer"] = row.reproducer;
    clause["found_after"] = row.found_after;
  }
  const Json whole{{"format", report_format},
                   {"tool", report.tool},
                   {"spec_version", report.spec_version},
                   {"subject", report.subject},
                   {"subject_sha256", report.subject_sha256},
                   {"dialect", report.dialect},
                   {"seed", report.seed},
                   {"shard", report.shard},
                   {"cases", report.cases},
                   {"strict", report.strict},
                   {"exit_status", exit_status(report)},
                   {"clauses", clauses}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  int failures = 0;
  int skipped = 0;
  for (const Row& row : report.rows) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = report.tool.c_str();
    test.append_attribute("name") = fmt::format("{} {}", row.id, row.title).c_str();
    if (row.outcome == Outcome::passed) continue;
    const bool fails = counts_against(row, report);
    ++(fails ? failures : skipped);
    pugi::xml_node result = test.append_child(fails ? "failure" : "skipped");
    result.append_attribute("message") = fmt::format("{}: {}", label(row), row.detail).c_str();
    result.text() = row.reproducer.c_str();
  }
  suite.append_attribute("name") = fmt::format("{} {}", report.tool, report.subject).c_str();
  suite.append_attribute("tests") = report.rows.size();
  suite.append_attribute("failures") = failures;
  suite.append_attribute("errors") = 0;
  suite.append_attribute("skipped") = skipped;
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace ae::conformance
