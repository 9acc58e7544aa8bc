// A report as a program reads it: JSON and JUnit's XML. docs/ci.md describes both.
#include <fmt/format.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "conformance/report/report.hpp"

namespace ae::conformance {
namespace {

std::string_view name(Outcome outcome) {
  static constexpr std::array names{"passed",      "allowed",     "broken",
                                    "unsupported", "not-reached", "left-out"};
  return names.at(static_cast<std::size_t>(outcome));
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
          {"ended_early", !report.stopped_because.empty()},
          {"stopped_because", report.stopped_because},
          {"exit_status", exit_status(report)}};
}

// The JUnit element for a row that did not pass.
const char* element_for(const Row& row, const Report& report) {
  if (counts_against(row, report)) return "failure";
  const bool is_the_obstacle =
      exit_status(report) == ExitStatus::could_not_judge && spoils_the_run(row, report);
  return is_the_obstacle ? "error" : "skipped";
}

std::string message_for(const Row& row) {
  if (row.outcome == Outcome::allowed) return "allowed: loops may differ here";
  if (row.follows_from.empty()) return fmt::format("{}: {}", mark(row), row.detail);
  return fmt::format("follows from {}: {}", row.follows_from, row.detail);
}

std::string body_for(const Row& row, const Report& report) {
  std::string body = row.reproducer;
  for (const Evidence& more : row.evidence)
    body += fmt::format("\n{}:\n{}\n", more.heading, more.text);
  for (const Row& other : report.rows) {
    if (other.follows_from != row.id) continue;
    body += fmt::format("\nBecause of it, {} breaks too: {}.", other.id, other.detail);
  }
  return body;
}

std::string seconds(std::chrono::duration<double> time) {
  return fmt::format("{:.3f}", time.count());
}

}  // namespace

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
    if (!row.follows_from.empty()) clause["follows_from"] = row.follows_from;
    for (const Evidence& more : row.evidence) {
      clause["evidence"].push_back({{"heading", more.heading}, {"text", more.text}});
    }
  }
  Json whole = facts_of(report);
  whole["left_out"] = Json::array();
  for (const auto& [cases, reason] : report.left_out) {
    whole["left_out"].push_back({{"cases", cases}, {"reason", reason}});
  }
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
  std::chrono::duration<double> total{};
  for (const Row& row : report.rows) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = report.tool.c_str();
    test.append_attribute("name") = fmt::format("{} {}", row.id, row.title).c_str();
    test.append_attribute("time") = seconds(row.time).c_str();
    total += row.time;
    if (const std::string advice = advice_to_unlist(row); !advice.empty()) {
      test.append_child("system-out").text() = advice.c_str();
    }
    if (row.outcome == Outcome::passed) continue;
    const char* element = element_for(row, report);
    ++elements[element];
    pugi::xml_node result = test.append_child(element);
    result.append_attribute("message") = as_utf8(message_for(row)).c_str();
    result.text() = as_utf8(body_for(row, report)).c_str();
  }
  suite.append_attribute("name") = as_utf8(report.tool + " " + report.subject).c_str();
  suite.append_attribute("tests") = report.rows.size();
  suite.append_attribute("failures") = elements["failure"];
  suite.append_attribute("errors") = elements["error"];
  suite.append_attribute("skipped") = elements["skipped"];
  suite.append_attribute("time") = seconds(total).c_str();
  std::ostringstream out;
  document.save(out, "  ", pugi::format_default | pugi::format_skip_control_chars);
  return out.str();
}

}  // namespace ae::conformance
