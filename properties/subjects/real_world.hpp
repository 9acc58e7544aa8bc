#pragma once

#include <vector>

#include "properties/subjects/reference.hpp"

namespace ae::properties {

// epoll, poll and select on this machine's own sockets and pipes. Named real_POLLER. Empty but on
// Linux, whose reports of a hang-up the checker takes for the truth.
std::vector<Configuration> real_configurations();

}  // namespace ae::properties
