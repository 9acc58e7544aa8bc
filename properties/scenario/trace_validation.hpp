#pragma once

#include <cstddef>

#include "properties/scenario/trace.hpp"

namespace ae::properties {

// How many records, from the first, are fit to be checked and printed. The bytes may be anything:
// a subject shares its process with the interpreter that wrote them.
std::size_t valid_length(Trace untrusted);

}  // namespace ae::properties
