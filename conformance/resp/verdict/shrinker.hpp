#pragma once

#include "conformance/resp/verdict/blame.hpp"

namespace ae::conformance {

// The smallest case that is found to earn the same blame: with the fewest connections, cuts,
// requests and words, and the shortest values.
Case shrunk(Examiner& examiner, const Finding& finding, Patience patience);

bool is_the_same_fault(const Finding& first, const Finding& second);

}  // namespace ae::conformance
