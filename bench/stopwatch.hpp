#pragma once

#include <concepts>
#include <cstddef>
#include <ctime>

namespace ae::bench {

// This thread's processor time, kernel included, which other programs disturb less than the wall's.
class Stopwatch {
 public:
  [[nodiscard]] double nanoseconds() const { return reading() - start_; }

 private:
  static double reading() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
  }

  double start_ = reading();
};

// The mean cost of an operation, after warming up. `perform(n)` does about n and says how many.
// The sample takes 40 ms, or as long as `preferably` operations if that is under two seconds.
double nanoseconds_each(std::invocable<std::size_t> auto perform, std::size_t preferably = 0) {
  constexpr double warm_up = 10e6;
  constexpr double sample = 40e6;
  constexpr double patience = 2e9;
  std::size_t done = 0;
  const Stopwatch warming;
  while (warming.nanoseconds() < warm_up) done += perform(done / 2 + 1);
  const double estimate = warming.nanoseconds() / static_cast<double>(done);

  std::size_t count = static_cast<std::size_t>(sample / estimate) + 1;
  if (count < preferably && static_cast<double>(preferably) * estimate < patience) {
    count = preferably;
  }
  const Stopwatch watch;
  count = perform(count);
  return watch.nanoseconds() / static_cast<double>(count);
}

// A `perform` that calls `operation` with 0, 1, 2 and so on.
auto repeating(std::invocable<std::size_t> auto operation) {
  return [operation, done = std::size_t{0}](std::size_t count) mutable {
    const std::size_t end = done + count;
    const auto in_registers = operation;
    for (std::size_t n = done; n < end; ++n) in_registers(n);
    done = end;
    return count;
  };
}

}  // namespace ae::bench
