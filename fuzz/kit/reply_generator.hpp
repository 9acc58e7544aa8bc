#pragma once

#include <string>
#include <string_view>

#include "fuzz/kit/claims.hpp"

namespace ae::fuzz {

// A stream of well-formed replies, of the types that the parser claims and mostly within its
// limits. The input's bytes make the choices, so a small change to it is a small change to a tree.
std::string generate_replies(std::string_view input, const Claims& claims);

}  // namespace ae::fuzz
