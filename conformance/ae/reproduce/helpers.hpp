#pragma once

#include <string>
#include <string_view>

namespace ae::conformance {

// The C that `code` needs before it: the helpers that it names, and those that they name.
std::string helpers_for(std::string_view code);

}  // namespace ae::conformance
