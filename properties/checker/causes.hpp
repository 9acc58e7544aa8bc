#pragma once

#include "properties/checker/clause.hpp"

namespace ae::properties {

// The clauses that a loop can hardly break without breaking this one too. This only groups
// findings: each clause is still reported on the evidence of its own trace.
const ClauseSet& possible_causes(Clause consequence);

}  // namespace ae::properties
