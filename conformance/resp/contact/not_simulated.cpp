// In place of simulated.cpp, on a machine where programs cannot be spawned.
#include <stdexcept>

#include "conformance/resp/contact/simulated.hpp"

namespace ae::conformance {

std::unique_ptr<Transport> simulated(const std::vector<std::string>& /*command*/,
                                     std::uint16_t /*port*/, std::uint64_t /*seed*/) {
  throw std::runtime_error("a server can be simulated only on x86-64. Use --port with --start");
}

}  // namespace ae::conformance
