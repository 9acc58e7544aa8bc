#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// What every group of benchmarks shares. A group is a program that prints one line of JSON for each
// row that it measures; report.py turns those lines into docs/performance.md.
namespace ae::bench {

enum class Better : std::uint8_t { lower, higher };

struct Table {
  std::string id;  // such as "timers-expire": the plot's file name, and what a filter matches
  std::string title;
  std::string method;  // a sentence or two of Markdown, printed above the figures
  std::string unit;
  std::string row_heading;
  Better better = Better::lower;
  bool plot = false;
  int samples_a_round = 1;  // more where the differences are as small as the noise
};

// `ours` should be at least `ratio` times as good as the best of `against`, by their medians, so
// "within 10%" is a ratio of 1 / 1.1. With nothing against it, it should be as good as `limit`.
struct Target {
  std::string ours;
  std::vector<std::string> against{};
  double ratio = 1;
  std::optional<double> limit{};
};

inline constexpr double within_a_tenth = 1 / 1.1;
inline constexpr double no_target = 0;  // the ratio is only reported

struct Contestant {
  std::string name;
  std::function<double()> trial;  // one sample, in the table's unit
};

struct Samples {
  std::string name;
  std::vector<double> values;
};

// Takes a sample from each contestant in turn, `rounds()` times, so that all meet the same noise,
// and records them. Does nothing if the table is not `wanted`.
void compare(const Table& table, const std::string& row, const std::vector<Contestant>& contestants,
             const std::vector<Target>& targets = {});

// For a trial that yields figures for several tables, whose caller does the interleaving.
void record(const Table& table, const std::string& row, const std::vector<Samples>& samples,
            const std::vector<Target>& targets = {});

int rounds();                     // AE_BENCH_ROUNDS, or 5
bool wanted(const Table& table);  // its id contains AE_BENCH_ONLY, if that is set

// The number that a command prints. Throws if the command fails.
double number_from(const std::vector<std::string>& command);

// The body of a group's main: reports an exception, and returns the exit status.
int run_group(const std::function<void()>& group);

}  // namespace ae::bench
