#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "conformance/resp/contact/transport.hpp"

namespace ae::conformance {

// Runs the server's own executable on the simulated kernel, and reaches it at `port` or, given 0,
// wherever it first listens. This and every later call throws std::runtime_error if the server
// does something that cannot be simulated.
std::unique_ptr<Transport> simulated(const std::vector<std::string>& command, std::uint16_t port,
                                     std::uint64_t seed);

}  // namespace ae::conformance
