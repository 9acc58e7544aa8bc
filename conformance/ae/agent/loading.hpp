#pragma once

#include <cstdint>

#include "conformance/ae/agent/entry_points.hpp"
#include "properties/subjects/api.hpp"

namespace ae::conformance {

// Loads the subject if it is a library, and gives its functions the shapes of SPEC.md's. Ends the
// process if it cannot.
properties::Api load_subject(const EntryPoints& entry_points);

// Where an address of this process is in the subject's file; 0 if it is not the subject's.
std::uint64_t address_in_subject(std::uintptr_t address);

// Tells the judge why the subject did not start.
[[noreturn]] void give_up(const char* cause);

}  // namespace ae::conformance
