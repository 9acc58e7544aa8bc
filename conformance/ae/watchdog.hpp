#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "properties/scenario/trace.hpp"

namespace ae::conformance {

// Tells a process that will never answer from one that is waiting for a processor, so that a
// verdict does not depend on how busy the machine is.
class Watchdog {
 public:
  static constexpr std::chrono::milliseconds tick{10};

  struct Limits {
    std::chrono::nanoseconds processor_time;
    std::chrono::nanoseconds time_asleep;
  };

  Watchdog(pid_t process, Limits limits) : process_(process), limits_(limits) {}

  // To be asked about once a tick.
  std::optional<properties::Fate> verdict();

 private:
  pid_t process_;
  Limits limits_;
  std::optional<std::chrono::nanoseconds> used_at_first_;
  std::chrono::nanoseconds used_{};
  std::chrono::nanoseconds asleep_{};
};

}  // namespace ae::conformance
