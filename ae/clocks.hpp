#pragma once

#include "ae/system.hpp"
#include "ae/time.hpp"

namespace ae {

// The default: setting the date moves no timer.
template <ClockSystem S>
class MonotonicClock {
 public:
  static constexpr bool is_steady = true;

  explicit MonotonicClock(S& system) : system_(&system) {}
  Instant now() { return system_->monotonic_time(); }

 private:
  S* system_;
};

// The clock of ae up to Redis 6.0. A backward step makes every timer due.
template <ClockSystem S>
class WallClock {
 public:
  static constexpr bool is_steady = false;

  explicit WallClock(S& system) : system_(&system) {}
  Instant now() { return system_->wall_time(); }

 private:
  S* system_;
};

}  // namespace ae
