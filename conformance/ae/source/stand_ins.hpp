#pragma once

#include <optional>
#include <string>
#include <vector>

// Definitions in C, of our own, for symbols that a loop needs. Any real definition overrides them.
namespace ae::conformance {

std::string zero_variable(const std::string& symbol, bool is_thread_local);

// If the name says that it allocates or frees: the same, done by the C library. `missing` tells
// zfree, which has a zmalloc beside it, from list_free.
std::optional<std::string> allocator_function(const std::string& symbol,
                                              const std::vector<std::string>& missing);

}  // namespace ae::conformance
