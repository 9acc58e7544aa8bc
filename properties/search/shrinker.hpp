#pragma once

#include <functional>

#include "properties/scenario/scenario.hpp"

namespace ae::properties {

// A smallest scenario, by local search, for which `still_fails` holds.
Scenario shrink(Scenario failing, const std::function<bool(const Scenario&)>& still_fails);

}  // namespace ae::properties
