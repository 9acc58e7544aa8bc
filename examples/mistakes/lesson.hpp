#pragma once

#include <iostream>
#include <string>

#include "sim_poller/runner/explore.hpp"

// The body of each lesson's main. The broken program has to be caught, with the diagnosis expected
// and at most three faults, and the fixed one has to pass ten times as many seeds.
inline int lesson(const std::string& name, ae::sim::Diagnosis expected, const ae::sim::Test& broken,
                  const ae::sim::Test& fixed, const ae::sim::Rules& rules = {}) {
  const auto caught = ae::sim::explore(name, broken, rules, {.seeds = 1'000});
  const auto passed = ae::sim::explore(name + "-fixed", fixed, rules, {.seeds = 10'000});
  std::cout << caught << '\n' << passed;
  const bool as_expected = !caught && caught.failure->diagnosis == expected;
  return as_expected && caught.schedule.faults.size() <= 3 && passed ? 0 : 1;
}
