#pragma once

#include <functional>
#include <optional>

#include "sim_poller/runner/faults.hpp"

namespace ae::sim {

// Runs a schedule. If it still fails in the same way, gives those of its faults that struck.
using StillFails = std::function<std::optional<Schedule>(const Schedule&)>;

// Fewer faults first, then earlier ones, then smaller ones. It tries a bounded number of runs.
Schedule shrink(Schedule failing, const StillFails& still_fails);

}  // namespace ae::sim
