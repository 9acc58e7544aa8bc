#pragma once

#include <span>

#include "properties/api.hpp"
#include "properties/dialect.hpp"
#include "properties/scenario.hpp"
#include "properties/trace.hpp"
#include "properties/world.hpp"

namespace ae::properties {

// Takes the steps on a loop and records what happens. It judges nothing, and skips what the dialect
// lacks. If the trace fills up, it winds the scenario down.
void interpret(std::span<const Step> steps, const Api& api, const Dialect& dialect, World& world,
               TraceBuffer& trace);

}  // namespace ae::properties
