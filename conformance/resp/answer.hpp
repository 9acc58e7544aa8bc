#pragma once

#include <string>

namespace ae::conformance {

// All that a server does on one connection.
struct Answer {
  std::string bytes;
  bool closed = false;

  bool operator==(const Answer&) const = default;
};

}  // namespace ae::conformance
