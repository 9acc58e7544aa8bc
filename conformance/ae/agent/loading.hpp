#pragma once

#include "properties/subjects/api.hpp"

namespace ae::conformance {

// Finds the subject's functions, after loading it if it is a library. Ends the process if it
// cannot.
properties::Api load_subject();

// Tells the judge why the subject did not start.
[[noreturn]] void give_up(const char* cause);

}  // namespace ae::conformance
