// Preloaded into a server: times its thread from one epoll_wait to the next, and moves its wall
// clock when the benchmark says so.
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <cstdlib>
#include <ctime>
#include <ratio>

#include "bench/server/probe_page.hpp"

namespace {

using ae::bench::ProbePage;

// Both are null while the libraries before this one start up, and an allocator reads the clock
// then.
ProbePage* const page = ProbePage::map(std::getenv(ProbePage::variable));
const auto real_clock_gettime =
    reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));

std::int64_t thread_nanoseconds() {
  timespec used{};
  real_clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * std::nano::den + used.tv_nsec;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (real_clock_gettime == nullptr)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const int result = real_clock_gettime(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += page->seconds_ahead;
  return result;
}

extern "C" int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  timespec now{};
  const int result = clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, now.tv_nsec / std::kilo::num};
  return result;
}

extern "C" int epoll_wait(int epoll, epoll_event* events, int most, int milliseconds) {
  static std::int64_t woke_at = thread_nanoseconds();
  const std::int64_t spent = thread_nanoseconds() - woke_at;
  if (spent > page->longest_nanoseconds) page->longest_nanoseconds = spent;
  const int count = epoll_pwait(epoll, events, most, milliseconds, nullptr);
  woke_at = thread_nanoseconds();
  return count;
}

#pragma GCC visibility pop
