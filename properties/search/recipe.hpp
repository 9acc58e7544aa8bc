#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "properties/checker/clause.hpp"
#include "sim_poller/choices.hpp"

namespace ae::properties {

using sim::Choices;

// The ordinary ingredients of scenarios.
enum class Feature : std::uint8_t {
  files,
  both_directions,  // descriptors start out readable, writable and watched for both
  barriers,
  one_handler,
  deletions,
  reuse,
  trouble,
  timers,
  periods,
  cancellations,
  finalizers,
  rescheduling,
  wall_steps,
  fine_times,
  hooks,
  dont_wait,
  odd_flags,
  main,
  later,
  signals,
  resizing,
  refusals,
  waits,
  count,
};

// What one scenario may contain. Each switches about half of the features off altogether, which
// finds more than a little of everything does (swarm testing).
struct Recipe {
  [[nodiscard]] bool has(Feature feature) const {
    return features[static_cast<std::size_t>(feature)];
  }
  [[nodiscard]] bool risks(Clause clause) const { return risky.contains(clause); }
  [[nodiscard]] bool avoids(Clause clause) const { return avoided.contains(clause); }

  std::bitset<static_cast<std::size_t>(Feature::count)> features;
  ClauseSet risky;     // the clauses whose risky situations it sets up
  ClauseSet avoided;   // those whose situations it keeps clear of, even by chance
  bool crowd = false;  // hundreds of descriptors and timers
  bool burst = false;  // thousands of timers
  bool queue = false;  // descriptors that stay ready, through many iterations
  bool churn = false;  // one round of work, again and again
};

// A recipe that is likely to reach `aim`, and steers around the defects in `avoid`.
Recipe choose_recipe(Choices& choices, Clause aim, const ClauseSet& avoid);

}  // namespace ae::properties
