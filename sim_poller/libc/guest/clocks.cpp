// Clocks and sleeps. The time is in the channel, so reading it asks nothing of the runner.
#include <algorithm>
#include <utility>

#include "sim_poller/libc/c_time.hpp"
#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {
namespace {

// Computing takes no time. But a program may wait by reading the clock, so this many readings of
// one instant cost it a `spin`.
constexpr int free_readings = 1'000;

long peek_at(clockid_t clock) {
  return channel->monotonic_microseconds + (is_wall_clock(clock) ? channel->wall_clock_lead : 0);
}

long sleep(const timespec* time, clockid_t clock, bool is_absolute, timespec* left) {
  const long deadline = is_absolute ? deadline_at(clock, time) : deadline_after(time);
  if (deadline < 0) return -EINVAL;
  const long result = ask(SYS_nanosleep, deadline);
  if (result == -EINTR && !is_absolute && left != nullptr) *left = time_until(deadline);
  return result;
}

}  // namespace

long read_clock(clockid_t clock) {
  static long instant = 0;
  static int readings = 0;
  if (std::exchange(instant, channel->monotonic_microseconds) != instant) readings = 0;
  if (++readings > free_readings) {
    readings = 0;
    ask(spin);
  }
  return peek_at(clock);
}

long get_time(const SystemCall& call) {
  if (call.integer(0) > CLOCK_TAI) return -EINVAL;
  *call.pointer<timespec>(1) = timespec_of(Duration{read_clock(call.integer(0))});
  return 0;
}

long deadline_after(const timespec* timeout) {
  if (timeout == nullptr) return no_deadline;
  const long length = duration_of(*timeout).count();
  return length < 0 ? invalid_deadline : channel->monotonic_microseconds + length;
}

long deadline_at(clockid_t clock, const timespec* time) {
  const long deadline = deadline_after(time);
  return deadline < 0 ? deadline : std::max(deadline - peek_at(clock), 0L);
}

timespec time_until(long deadline) {
  return timespec_of(Duration{std::max(deadline - channel->monotonic_microseconds, 0L)});
}

Answer clock_call(const Trap& trap) {
  switch (trap.number) {
    case SYS_clock_gettime: return get_time(trap);
    case SYS_nanosleep:
      return sleep(trap.pointer<timespec>(0), CLOCK_MONOTONIC, false, trap.pointer<timespec>(1));
    case SYS_clock_nanosleep:
      return sleep(trap.pointer<timespec>(2), trap.integer(0),
                   (trap.integer(1) & TIMER_ABSTIME) != 0, trap.pointer<timespec>(3));
    default: return std::nullopt;
  }
}

}  // namespace ae::sim::libc
