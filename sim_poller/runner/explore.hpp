#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "sim_poller/runner/simulation.hpp"

// The one header that a simulation test includes. docs/simulation.md is its reference.
namespace ae::sim {

struct Search {
  std::uint64_t seeds = 1'000;  // the environment variable AE_SEEDS overrides it
  std::uint64_t first_seed = 1;
  std::optional<std::string> folder = ".";  // where a failure is saved; with none, it is not
};

// True if every run passed. It prints as a line, or as the failure with its timeline:
//
//   const auto report = explore("echo", test);
//   EXPECT_TRUE(report) << report;
struct [[nodiscard]] Report : Outcome {
  explicit operator bool() const { return !failure; }
  [[nodiscard]] std::string text() const;

  std::string name{};
  std::uint64_t runs = 0;  // up to and including the one that failed
  std::size_t faults_before_shrinking = 0;
  std::string saved_as{};
  std::string saving_error{};
};

std::ostream& operator<<(std::ostream& out, const Report& report);

// Runs `test` on seed after seed. The first failure is shrunk and saved as NAME.failure, with
// NAME.trace.json beside it; a program that aborts or hangs leaves NAME.running. If the environment
// variable AE_REPLAY names a failure that this test saved or left, that one run is made instead.
Report explore(std::string_view name, const Test& test, const Rules& rules = {},
               const Search& search = {});

// For a fuzz target: one run, whose faults are drawn from `bytes`. A failure is shrunk, not saved.
Report explore_bytes(std::string_view name, const Test& test, std::string_view bytes,
                     const Rules& rules = {});

// One recorded run with exactly these faults. `{}` is a run with none.
Report replay(std::string_view name, const Test& test, const Schedule& schedule,
              const Rules& rules = {});

}  // namespace ae::sim
