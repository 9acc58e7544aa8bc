#pragma once

#include <cstdint>
#include <optional>

#include "properties/search/casebook.hpp"
#include "properties/search/examiner.hpp"

namespace ae::properties {

enum class Shrinking : std::uint8_t { on, off };

// Finds out by experiment which clause is to blame for a breach that `verdict` holds of the
// last scenario in `history`, and reduces it to a witness.
//
// 1. It repeats the breach in a fresh process: alone, or in another scenario with one of its
//    hazards, or else with what had built up to it.
// 2. It makes each hazard harmless in turn. One without which the scenario still fails is innocent.
// 3. It shrinks what is left, and tries the remaining hazards again.
// 4. A hazard that is still needed takes the blame. With none, the breach stands on its own.
//
// A fault that builds up needs only one series, so it gives nothing if the casebook has that
// already.
std::optional<Witness> inquire(Examiner& examiner, const Casebook& casebook, const Series& history,
                               const Verdict& verdict, const Breach& breach, Shrinking shrinking);

// The clauses of the hazards that came before a breach.
ClauseSet hazards_before(const Breach& breach, const Verdict& verdict);

}  // namespace ae::properties
