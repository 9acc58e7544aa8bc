#pragma once

#include <string>
#include <string_view>

#include "properties/scenario/scenario.hpp"

// The `.ae` format of docs/scenarios.md.
namespace ae::properties {

inline constexpr int scenario_format = 1;

// Throws FormatError.
Scenario parse_scenario(std::string_view text);
Series parse_series(std::string_view text);  // one scenario, or several

std::string text(const Scenario& scenario);  // a whole file
std::string text(const Series& series);
std::string text(const Step& step);  // without its indentation

}  // namespace ae::properties
