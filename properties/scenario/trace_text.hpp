#pragma once

#include <string>

#include "properties/scenario/trace.hpp"

namespace ae::properties {

// One line for each event, indented by nesting, with the time since the start.
std::string text(Trace trace);

// "crashed with SIGSEGV", "spun", ...
std::string text(Died death);

}  // namespace ae::properties
