#pragma once

#include <string>

#include "properties/scenario/scenario.hpp"

namespace ae::conformance {

// A C program that takes the scenario's steps on the real kernel and prints what happens. It needs
// only ae.h and the C library. Throws std::invalid_argument if it needs the simulator.
std::string as_c_program(const properties::Series& series);

}  // namespace ae::conformance
