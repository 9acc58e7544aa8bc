#pragma once

#include <string>
#include <vector>

#include "conformance/ae/agent/entry_points.hpp"
#include "conformance/ae/inspection/debug_info.hpp"

namespace ae::conformance {

// How a subject's functions differ from those of SPEC.md.
struct Shapes {
  std::vector<std::string> with_more_arguments;  // which are given as zero
  std::vector<std::string> unusable;             // and not essential, so they are left alone
};

// Compares the functions at `entry_points` with SPEC.md's, as far as there is debug information.
// Drops those that cannot be called, and adds the members of the loop that stand in for functions.
// Throws CannotJudge if an essential one cannot be called.
Shapes fit_to_shapes(EntryPoints& entry_points, const DebugInfo& debug_info);

}  // namespace ae::conformance
