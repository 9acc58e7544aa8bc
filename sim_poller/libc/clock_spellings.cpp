// The other ways to read a clock, which the C library would answer without calling clock_gettime.
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <sys/time.h>

#include <ctime>

#pragma GCC visibility push(default)
extern "C" {

int timespec_get(timespec* time, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

int gettimeofday(timeval* time, void* zone) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  TIMESPEC_TO_TIMEVAL(time, &now);
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  return 0;
}

time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}

}  // extern "C"
#pragma GCC visibility pop
