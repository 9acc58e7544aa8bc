#pragma once

#include "properties/choices.hpp"
#include "properties/clause.hpp"
#include "properties/scenario.hpp"

namespace ae::properties {

// A scenario that is likely to reach `aim`, and steers around the defects in `avoid`.
Scenario generate(Choices& choices, Clause aim, const ClauseSet& avoid = {});

}  // namespace ae::properties
