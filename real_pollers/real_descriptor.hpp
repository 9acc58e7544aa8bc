#pragma once

#include <string>

#include "real_pollers/real_system.hpp"

namespace ae {

using RealDescriptor = Descriptor<RealSystem>;

// Owns the descriptor that a call to the C library returned, or throws that call's error.
inline RealDescriptor own(int fd, const std::string& attempt) {
  return {real_system, posix::number(fd).or_throw(attempt.c_str())};
}

}  // namespace ae
