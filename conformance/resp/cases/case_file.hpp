#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/cases/case.hpp"

// Cases as text: one JSON object on each line, as docs/resp-conform.md describes.
namespace ae::conformance {

// Throws FormatError.
std::vector<Case> parse_cases(std::string_view text);

std::string as_line(const Case& one);

}  // namespace ae::conformance
