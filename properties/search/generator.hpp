#pragma once

#include "properties/checker/clause.hpp"
#include "properties/scenario/scenario.hpp"
#include "sim_poller/choices.hpp"

namespace ae::properties {

using sim::Choices;

// A scenario that is likely to reach `aim`, and steers around the defects in `avoid`.
Scenario generate(Choices& choices, Clause aim, const ClauseSet& avoid = {});

}  // namespace ae::properties
