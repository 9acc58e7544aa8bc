#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/checker/clause.hpp"

// The verdicts of a judge. ae-conform and resp-conform share them, and their exit statuses.
namespace ae::conformance {

using properties::Level;

enum class Outcome : std::uint8_t { passed, broken, unsupported, not_reached };

enum class ExitStatus : std::uint8_t { conforms = 0, does_not_conform = 1, could_not_judge = 2 };

struct Row {
  std::string id;
  Level level = Level::must;
  std::string title;
  Outcome outcome = Outcome::not_reached;
  std::uint64_t reach = 0;        // how often its precondition arose
  std::string detail{};           // what went wrong, or what the subject lacks
  std::string reproducer{};       // of a broken one: the shrunk case, as a file
  std::uint64_t found_after = 0;  // how many cases that took
  bool known = false;             // listed as a known failure
};

struct Report {
  std::string tool;
  std::string spec_version;
  std::string subject;
  std::string subject_sha256{};  // where the subject is a file
  std::string dialect{};
  std::uint64_t seed = 0;
  std::string shard = "1/1";
  std::uint64_t cases = 0;
  bool strict = false;
  bool hides_clauses = false;  // some defect was steered around, in a run that was long enough
  std::vector<Row> rows{};
  bool partial = false;      // it leaves clauses out, so it cannot say that the subject conforms
  bool ended_early = false;  // before all the cases were run
};

inline constexpr int report_format = 1;

// Whether this row makes the run fail.
bool counts_against(const Row& row, const Report& report);
ExitStatus exit_status(const Report& report);

// Reads a known-failure list: one id on each line. Throws FormatError.
std::vector<std::string> parse_known_failures(std::string_view text,
                                              const std::vector<std::string>& valid_ids);

std::string as_text(const Report& report);
std::string as_json(const Report& report);
std::string as_junit(const Report& report);

}  // namespace ae::conformance
