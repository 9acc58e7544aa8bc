#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "conformance/report/report.hpp"

namespace CLI {
class App;
}  // namespace CLI

namespace ae::conformance {

// The options that every judge takes, and what they do to its report.
class JudgeOptions {
 public:
  JudgeOptions(CLI::App& command, std::vector<std::string> valid_ids);
  JudgeOptions(const JudgeOptions&) = delete;
  JudgeOptions& operator=(const JudgeOptions&) = delete;
  ~JudgeOptions() = default;

  // Before the run, so that a mistake in a list or a path costs no time, and no report
  // overwrites `input`. Throws.
  void prepare(const std::filesystem::path& input);

  [[nodiscard]] bool is_reported(std::string_view id) const;
  [[nodiscard]] bool is_known(std::string_view id) const;

  // Whether a failure of this clause would fail the run.
  [[nodiscard]] bool would_fail(std::string_view id, Level level) const;

  // Prints and saves the report.
  [[nodiscard]] ExitStatus deliver(Report report) const;

  std::uint64_t seed = 1;
  std::vector<std::string> clauses;  // all, if empty
  std::uint64_t shard = 0;           // from 0
  std::uint64_t shards = 1;

 private:
  std::vector<std::string> valid_ids_;
  std::vector<std::string> known_;
  bool strict_ = false;
  bool verbose_ = false;
  std::filesystem::path known_file_;
  std::filesystem::path new_known_file_;
  std::filesystem::path json_file_;
  std::filesystem::path junit_file_;
};

// Throws if it is not. Leaves no trace, so that a run that cannot be made neither spoils a report
// nor makes an empty one.
void expect_writable(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::string_view contents);

// The whole of a judge's `main`: whatever `run` throws is printed, and means "could not judge".
int judge_main(const char* program, ExitStatus (*run)(int, char**), int argc, char** argv);

}  // namespace ae::conformance
