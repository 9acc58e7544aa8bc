#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <limits>
#include <optional>
#include <ratio>
#include <type_traits>

namespace ae {

using Duration = std::chrono::microseconds;

// A clock's reading. Only differences between readings of one clock mean anything to the loop.
using Instant = std::chrono::time_point<std::chrono::local_t, Duration>;

// How long a poll may block; `forever` is the absent value.
using Timeout = std::optional<Duration>;
inline constexpr Timeout forever = std::nullopt;

// The longest single wait (24.9 days): epoll_wait and poll take an int of milliseconds.
inline constexpr std::chrono::milliseconds longest_wait{std::numeric_limits<int>::max()};

// The timeout as those two calls take it. Rounding down would wake early and then spin.
constexpr int whole_milliseconds(Timeout timeout) {
  if (!timeout) return -1;
  const Duration wait = std::min<Duration>(*timeout, longest_wait);
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count());
}

// Any std::chrono duration, rounded up and saturated so that adding it to a reading cannot
// overflow. A negative delay is no delay.
class Delay {
 public:
  static constexpr std::chrono::years longest{100'000};

  template <class Rep, class Period>
  constexpr Delay(std::chrono::duration<Rep, Period> delay) : length_(saturated(delay)) {}

  friend constexpr Instant operator+(Instant start, Delay delay) { return start + delay.length_; }
  [[nodiscard]] constexpr Duration length() const { return length_; }

 private:
  // chrono multiplies before it divides, in the caller's type. A float loses digits that way, and
  // an integer overflows unless one unit is a multiple of the other.
  template <class Rep, class Period, class Scale = std::ratio_divide<Period, Duration::period>>
  using Safe = std::chrono::duration<
      std::conditional_t<std::integral<Rep> && (Scale::num == 1 || Scale::den == 1), Rep, double>,
      Period>;

  template <class Rep, class Period>
  static constexpr Duration saturated(std::chrono::duration<Rep, Period> delay) {
    // Compared in floating point, where no unit conversion overflows.
    constexpr std::chrono::duration<double, Period> limit = longest;
    if (delay.count() <= 0) return Duration::zero();
    if (static_cast<double>(delay.count()) < limit.count())
      return ceil<Duration>(Safe<Rep, Period>{delay});
    return longest;
  }

  Duration length_;
};

}  // namespace ae
