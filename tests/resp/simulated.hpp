#pragma once

#include <gtest/gtest.h>

#include "resp/server/server.hpp"
#include "sim_poller/runner/explore.hpp"

// For the tests that run the server on the simulated kernel.
namespace ae::resp {

inline constexpr std::uint16_t port = 6379;

inline void expect_to_pass(const sim::Test& test, sim::Fault faults = sim::Fault::none,
                           std::uint64_t seeds = 1) {
  const auto report = explore(testing::UnitTest::GetInstance()->current_test_info()->name(), test,
                              {.faults = faults}, {.seeds = seeds, .folder = std::nullopt});
  EXPECT_TRUE(report) << report;
}

}  // namespace ae::resp
