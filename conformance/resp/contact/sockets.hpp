#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "conformance/resp/contact/transport.hpp"

namespace ae::conformance {

struct Endpoint {
  std::uint16_t port = 0;          // of 127.0.0.1
  std::filesystem::path socket{};  // or else a Unix socket
  std::string start{};             // a shell command that runs the server, if it is ours to run
};

// A server on this machine's real sockets. Throws if it is to be started, and that fails.
std::unique_ptr<Transport> over_sockets(Endpoint endpoint, Patience patience);

}  // namespace ae::conformance
