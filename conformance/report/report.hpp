#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "properties/checker/clause.hpp"

// The verdicts of a judge. ae-conform and resp-conform share them, and their exit statuses.
namespace ae::conformance {

using properties::Level;

enum class Outcome : std::uint8_t {
  passed,
  allowed,  // a MAY that arose: nothing can break it, so it has not passed anything
  broken,
  unsupported,
  not_reached,
  left_out,  // by the judge, for the reason in `detail`
};

enum class ExitStatus : std::uint8_t { conforms = 0, does_not_conform = 1, could_not_judge = 2 };

// More about a finding than its scenario says: a stack, a sanitizer's report, the usual remedy.
struct Evidence {
  std::string heading;
  std::string text;
};

struct Row {
  std::string id;
  Level level = Level::must;
  std::string title;
  Outcome outcome = Outcome::not_reached;
  std::uint64_t reach = 0;        // how often its precondition arose
  std::string detail{};           // what went wrong, or what the subject lacks
  std::string reproducer{};       // of a broken one: the shrunk case, as a file
  std::uint64_t found_after = 0;  // how many cases that took
  std::string follows_from{};     // the clause that heads its finding; empty on a head
  std::vector<Evidence> evidence{};
  std::chrono::duration<double> time{};  // spent on the cases aimed at it
  bool known = false;                    // listed as a known failure
  bool is_fatal = false;  // its cases end the subject, so a known list names it even if it follows
  bool hidden = false;    // not reached, and a broken clause explains why
};

struct LeftOut {
  std::uint64_t cases;
  std::string reason;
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
  std::vector<Row> rows{};
  std::vector<LeftOut> left_out{};
  bool partial = false;  // it leaves clauses out, so it cannot say that the subject conforms
  std::string stopped_because{};  // why not all the cases were run, if they were not
};

inline constexpr int report_format = 1;

// Whether this row makes the run fail. A consequence never does: its finding counts once.
bool counts_against(const Row& row, const Report& report);
// Whether this row is a reason why the subject could not be judged.
bool spoils_the_run(const Row& row, const Report& report);
ExitStatus exit_status(const Report& report);

// The verdict, in a sentence.
std::string conclusion(const Report& report);
// "ok", "FAIL", "warn", ...
std::string_view mark(const Row& row);
// What to tell the user of a known failure that has been mended; empty for any other row.
std::string advice_to_unlist(const Row& row);

// A known-failure list has one id on each line. Reading throws FormatError.
std::vector<std::string> parse_known_failures(std::string_view text,
                                              const std::vector<std::string>& valid_ids);
std::string as_known_failures(const Report& report);

enum class Detail : std::uint8_t { findings, every_clause };

std::string as_text(const Report& report, Detail detail);
std::string as_json(const Report& report);
std::string as_junit(const Report& report);

}  // namespace ae::conformance
