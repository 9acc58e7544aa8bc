#pragma once

#include "ae/system.hpp"
#include "ae/time.hpp"

// A clock that reads zero when it is made.
template <ae::ClockSystem System>
class UptimeClock {
 public:
  static constexpr bool is_steady = true;

  explicit UptimeClock(System& system) : system_(&system), start_(system.monotonic_time()) {}
  ae::Instant now() { return ae::Instant{system_->monotonic_time() - start_}; }

 private:
  System* system_;
  ae::Instant start_;
};
