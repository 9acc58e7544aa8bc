#pragma once

#include <cstddef>
#include <vector>

#include "properties/scenario/scenario.hpp"

// For editing a scenario.
namespace ae::properties {

using Steps = std::vector<Step>;

inline auto at(Steps& steps, std::size_t index) {
  return steps.begin() + static_cast<std::ptrdiff_t>(index);
}

}  // namespace ae::properties
