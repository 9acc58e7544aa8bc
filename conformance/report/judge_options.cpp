#include "conformance/report/judge_options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <limits>
#include <system_error>

#include "resp/server/decimal_option.hpp"
#include "sim_poller/text/quoting.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_shards = 1'000'000;

void expect_distinct(const fs::path& first, const fs::path& second) {
  if (first.empty() || second.empty()) return;
  std::error_code missing;
  if (fs::weakly_canonical(fs::absolute(first)) != fs::weakly_canonical(fs::absolute(second)) &&
      !fs::equivalent(first, second, missing)) {
    return;
  }
  throw std::invalid_argument(
      fmt::format("{} is named twice, and would be overwritten. Give each report a file of its own",
                  first.string()));
}

}  // namespace

JudgeOptions::JudgeOptions(CLI::App& command, std::vector<std::string> valid_ids)
    : valid_ids_(std::move(valid_ids)) {
  command.add_option("--seed", seed, "Chooses the cases; the same seed gives the same run")
      ->transform(decimal(0, std::numeric_limits<std::uint64_t>::max()))
      ->capture_default_str();
  command
      .add_option("--clause", clauses, "Aim at this clause and report it alone; may be repeated")
      ->transform(CLI::IsMember(valid_ids_, CLI::ignore_case).description(""))
      ->allow_extra_args(false)
      ->type_name("ID");
  command.add_flag("--strict", strict_, "A broken SHOULD fails the run too");
  command.add_option("--known", known_file_, "Ids of known failures, which do not fail the run")
      ->type_name("FILE");
  command
      .add_option("--write-known", new_known_file_,
                  "Accept today's failures, and write them as a list for --known")
      ->type_name("FILE");
  command.add_flag("--verbose", verbose_, "List every clause, not just the findings");
  command.add_option("--json", json_file_, "Also write the report as JSON")->type_name("FILE");
  command.add_option("--junit", junit_file_, "Also write it as JUnit XML")->type_name("FILE");
  command
      .add_option_function<std::pair<std::uint64_t, std::uint64_t>>(
          "--shard",
          [this](const auto& given) {
            if (given.first > given.second) {
              throw CLI::ValidationError("--shard", "expected I/N, with I from 1 to N");
            }
            shard = given.first - 1;
            shards = given.second;
          },
          "Run only part I, from 1, of N equal parts of the cases")
      ->delimiter('/')
      ->transform(decimal(1, most_shards))
      ->type_name("I/N");
}

void JudgeOptions::prepare(const fs::path& input) {
  for (const auto& output : {json_file_, junit_file_, new_known_file_}) {
    expect_distinct(output, input);
    if (!output.empty()) expect_writable(output);
  }
  for (const auto& report : {json_file_, junit_file_}) {
    expect_distinct(report, known_file_);
    expect_distinct(report, new_known_file_);
  }
  expect_distinct(json_file_, junit_file_);
  if (known_file_.empty()) return;
  known_ = sim::parse_text_file(
      known_file_, [&](std::string_view text) { return parse_known_failures(text, valid_ids_); });
}

bool JudgeOptions::is_reported(std::string_view id) const {
  return clauses.empty() || std::ranges::contains(clauses, id);
}

bool JudgeOptions::is_known(std::string_view id) const { return std::ranges::contains(known_, id); }

bool JudgeOptions::would_fail(std::string_view id, Level level) const {
  return is_reported(id) && !is_known(id) && (level == Level::must || strict_);
}

ExitStatus JudgeOptions::deliver(Report report) const {
  report.seed = seed;
  report.strict = strict_;
  report.shard = fmt::format("{}/{}", shard + 1, shards);
  for (Row& row : report.rows) row.known = is_known(row.id);
  if (!new_known_file_.empty()) {
    write_file(new_known_file_, as_known_failures(report));
    for (Row& row : report.rows) row.known = row.outcome == Outcome::broken;
  }
  // A consequence cannot be understood without the clause that heads its finding.
  std::vector<std::string> heads;
  for (const Row& row : report.rows) {
    if (is_reported(row.id)) heads.push_back(row.follows_from);
  }
  report.partial |= std::erase_if(report.rows, [&](const Row& row) {
                      return !is_reported(row.id) && !std::ranges::contains(heads, row.id);
                    }) > 0;

  fmt::print("{}", as_text(report, verbose_ ? Detail::every_clause : Detail::findings));
  if (!json_file_.empty()) write_file(json_file_, as_json(report));
  if (!junit_file_.empty()) write_file(junit_file_, as_junit(report));
  return exit_status(report);
}

void expect_writable(const fs::path& path) {
  std::error_code unknown;
  const bool is_new = !fs::exists(fs::symlink_status(path, unknown));
  if (!std::ofstream{path, std::ios::app}) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
  if (is_new) fs::remove(path);
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream file{path, std::ios::binary};
  if (!(file << contents << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

int judge_main(const char* program, ExitStatus (*run)(int, char**), int argc, char** argv) {
  std::string complaint;
  try {
    return static_cast<int>(run(argc, argv));
  } catch (const std::system_error& error) {
    complaint = error.what();
    // A thread that cannot start says no more than "Resource temporarily unavailable".
    if (error.code() == std::errc::resource_unavailable_try_again)
      complaint += ". This machine may refuse to start another process or thread: see ulimit -u";
  } catch (const std::exception& error) {
    complaint = error.what();
  }
  std::fprintf(stderr, "%s: %s\n", program, sim::without_controls(complaint).c_str());
  return static_cast<int>(ExitStatus::could_not_judge);
}

}  // namespace ae::conformance
