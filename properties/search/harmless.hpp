#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "properties/checker/checker.hpp"
#include "properties/scenario/scenario.hpp"

namespace ae::properties {

// The scenario with those of its hazards that `clause` speaks of made harmless, and all else left
// as it is. There may be several ways; for one clause there are always as many, the plainest first.
std::vector<Scenario> harmless_forms(const Scenario& scenario, Clause clause,
                                     std::span<const Hazard> hazards);

// How those forms differ, to end a sentence: "without the nested iteration".
std::string_view when_harmless(Clause clause);

// A timer that outlasts a scenario, as Redis's cron does, so that ended ones are never alone.
std::vector<Step> lasting_timer(int label);

}  // namespace ae::properties
