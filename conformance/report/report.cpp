#include "conformance/report/report.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "sim_poller/text/text_file.hpp"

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
  const bool is_whole = !report.partial && !report.ended_early &&
                        count(report, Outcome::not_reached, Level::must) == 0;
  switch (exit_status(report)) {
    case ExitStatus::could_not_judge:
      return report.ended_early
                 ? "Could not judge: too many cases spun or blocked. Mend that failure first."
                 : "Could not judge: some clauses were never reached.";
    case ExitStatus::does_not_conform:
      if (breaks_must) return "Does not conform.";
      return is_whole ? "Conforms, but not strictly." : "Does not conform strictly.";
    case ExitStatus::conforms: break;
  }
  if (breaks_must) return "Does not conform, but every failure that counts is a known one.";
  if (!is_whole) return "No MUST is broken, of the clauses that were tested.";
  return breaks_should ? "Conforms." : "Conforms strictly.";
}

bool now_passes(const Row& row) { return row.known && row.outcome == Outcome::passed; }

std::string advice_to_unlist(const Row& row) {
  return fmt::format("{} now passes: take it off the list of known failures.", row.id);
}

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

// One byte that is not UTF-8 would make a whole XML file unreadable.
std::string as_utf8(const std::string& bytes) { return Json::parse(dump(bytes)); }

// What a run was, in the words of both formats.
Json facts_of(const Report& report) {
  return {{"format", report_format},
          {"tool", report.tool},
          {"tool_version", AE_VERSION},
          {"spec_version", report.spec_version},
          {"subject", report.subject},
          {"subject_sha256", report.subject_sha256},
          {"dialect", report.dialect},
          {"seed", report.seed},
          {"shard", report.shard},
          {"cases", report.cases},
          {"strict", report.strict},
          {"partial", report.partial},
          {"ended_early", report.ended_early},
          {"exit_status", exit_status(report)}};
}

// The JUnit element for a row that did not pass.
const char* element_for(const Row& row, const Report& report) {
  if (counts_against(row, report)) return "failure";
  const bool spoils_the_run =
      row.outcome == Outcome::not_reached || (row.outcome == Outcome::broken && report.ended_early);
  return spoils_the_run && exit_status(report) == ExitStatus::could_not_judge ? "error" : "skipped";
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
  return too_short || report.ended_early ? ExitStatus::could_not_judge : ExitStatus::conforms;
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
    } else if (now_passes(row)) {
      out += fmt::format("\n{}\n", advice_to_unlist(row));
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
  Json whole = facts_of(report);
  whole["clauses"] = clauses;
  return dump(whole) + "\n";
}

std::string as_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  pugi::xml_node properties = suite.append_child("properties");
  const Json facts = facts_of(report);
  for (const auto& [key, value] : facts.items()) {
    pugi::xml_node property = properties.append_child("property");
    property.append_attribute("name") = key.c_str();
    property.append_attribute("value") = (value.is_string() ? as_utf8(value) : dump(value)).c_str();
  }
  std::map<std::string_view, int> elements;
  for (const Row& row : report.rows) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = report.tool.c_str();
    test.append_attribute("name") = fmt::format("{} {}", row.id, row.title).c_str();
    if (now_passes(row)) test.append_child("system-out").text() = advice_to_unlist(row).c_str();
    if (row.outcome == Outcome::passed) continue;
    const char* element = element_for(row, report);
    ++elements[element];
    pugi::xml_node result = test.append_child(element);
    result.append_attribute("message") =
        as_utf8(fmt::format("{}: {}", label(row), row.detail)).c_str();
    result.text() = as_utf8(row.reproducer).c_str();
  }
  suite.append_attribute("name") = as_utf8(report.tool + " " + report.subject).c_str();
  suite.append_attribute("tests") = report.rows.size();
  suite.append_attribute("failures") = elements["failure"];
  suite.append_attribute("errors") = elements["error"];
  suite.append_attribute("skipped") = elements["skipped"];
  std::ostringstream out;
  document.save(out, "  ", pugi::format_default | pugi::format_skip_control_chars);
  return out.str();
}

}  // namespace ae::conformance
