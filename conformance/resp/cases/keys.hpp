#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/cases/requests.hpp"

// How the judge keeps to keys of its own: each begins with a mark that nobody else would choose.
namespace ae::conformance {

// How a mark is written in a case. Its digits are replaced on the wire, so that no two connections
// share a key. The braces put all the keys of a case into one slot of a cluster.
inline constexpr std::string_view blank_mark = "{rc00}00000000";

// The same request with a mark before each key. Nothing if it could reach any other key, even on a
// server that reads it otherwise than Redis does.
std::optional<Request> marked(const Request& request);

// Marks are all of one length.
void replace_marks(std::string& bytes, std::string_view from, std::string_view to);

bool writes_keys(const Request& request);

// The commands that remove the marked keys which `requests` may write, and no others.
std::vector<Words> removal_of_keys(std::span<const Request> requests);

}  // namespace ae::conformance
