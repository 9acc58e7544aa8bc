#pragma once

#include <sys/time.h>

#include <chrono>
#include <ctime>

#include "ae/time.hpp"

namespace ae::sim::libc {

// A time that Linux would refuse comes out negative.
template <class Fraction>
Duration duration_of(std::chrono::seconds whole, Fraction fraction) {
  if (whole.count() < 0 || fraction.count() < 0) return Duration{-1};
  return Delay{whole}.length() + Delay{fraction}.length();
}

inline Duration duration_of(const timespec& time) {
  if (time.tv_nsec >= std::nano::den) return Duration{-1};
  return duration_of(std::chrono::seconds{time.tv_sec}, std::chrono::nanoseconds{time.tv_nsec});
}

inline Duration duration_of(const timeval& time) {
  return duration_of(std::chrono::seconds{time.tv_sec}, Duration{time.tv_usec});
}

Timeout timeout_of(const auto* time) { return time == nullptr ? forever : duration_of(*time); }

inline timespec timespec_of(Duration time) {
  const auto whole = floor<std::chrono::seconds>(time);
  return {whole.count(), std::chrono::nanoseconds{time - whole}.count()};
}

inline bool is_wall_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

}  // namespace ae::sim::libc
