#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// What every group of benchmarks shares. A group is a program that prints one line of JSON for each
// row that it measures; report.py turns those lines into a page of docs/.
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

// A column that says how many times as good `ours` is as the best of `against`, by their medians.
struct Ratio {
  std::string ours;
  std::vector<std::string> against;
};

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
             const std::vector<Ratio>& ratios = {});

// For a trial that yields figures for several tables, whose caller does the interleaving.
void record(const Table& table, const std::string& row, const std::vector<Samples>& samples,
            const std::vector<Ratio>& ratios = {});

int rounds();                     // AE_BENCH_ROUNDS, or 5
bool wanted(const Table& table);  // its id contains AE_BENCH_ONLY, if that is set

// The number that a command prints. Throws if the command fails.
double number_from(const std::vector<std::string>& command);

// The body of a group's main: reports an exception, and returns the exit status.
int run_group(const std::function<void()>& group);

}  // namespace ae::bench
