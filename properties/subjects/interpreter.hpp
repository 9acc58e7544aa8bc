#pragma once

#include <span>

#include "properties/scenario/scenario.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/api.hpp"
#include "properties/subjects/dialect.hpp"
#include "properties/subjects/world.hpp"

namespace ae::properties {

// Takes the steps on a loop and records what happens. It judges nothing, and skips what the dialect
// lacks. If the trace fills up, it winds the scenario down.
void interpret(std::span<const Step> steps, const Api& api, const Dialect& dialect, World& world,
               Recorder& trace);

}  // namespace ae::properties
