// Preloaded definitions of the C library's calls, in all their usual spellings.
#undef _FORTIFY_SOURCE  // which would define some of them inline

#include "sim_poller/libc/libc_calls.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <ctime>
#include <vector>

namespace {

using namespace ae;
using std::chrono::seconds;

sim::Kernel* kernel = nullptr;
int highest_reserved = -1;
int stray_closes = 0;

int fail(std::errc cause) {
  errno = static_cast<int>(cause);
  return -1;
}
int outcome(Result<int> result) { return result ? *result : fail(result.error()); }
int outcome(Result<> result) { return result ? 0 : fail(result.error()); }

// For calls outside a scenario, such as those of a library's constructors.
template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class Fraction>
Timeout timeout_of(seconds whole, Fraction fraction) {
  if (whole < seconds::zero() || fraction < Fraction::zero()) return Duration{-1};  // EINVAL
  return Delay{whole}.length() + Delay{fraction}.length();
}

Timeout timeout_of(const timespec* time) {
  if (time == nullptr) return forever;
  return timeout_of(seconds{time->tv_sec}, std::chrono::nanoseconds{time->tv_nsec});
}

Timeout timeout_of(const timeval* time) {
  return time == nullptr ? forever : timeout_of(seconds{time->tv_sec}, Duration{time->tv_usec});
}

int simulated_epoll_wait(int epoll, epoll_event* events, int capacity, auto timeout) {
  static std::vector<sim::Kernel::EpollEvent> ready;
  const auto room = static_cast<std::size_t>(std::max(capacity, 0));
  if (ready.size() < room) ready.resize(room);
  const int count = outcome(kernel->epoll_wait(epoll, {ready.data(), room}, timeout));
  for (int i = 0; i < count; ++i) {
    const auto& event = ready[static_cast<std::size_t>(i)];
    events[i] = {event.events, {.u64 = event.data.u64}};
  }
  return count;
}

int simulated_poll(pollfd* fds, nfds_t count, auto timeout) {
  std::vector<sim::Kernel::PollFd> entries;
  for (const pollfd& entry : std::span{fds, count}) entries.push_back({entry.fd, entry.events, 0});
  const int ready = outcome(kernel->poll(entries, timeout));
  for (nfds_t i = 0; i < count; ++i) fds[i].revents = entries[i].revents;
  return ready;
}

int simulated_select(int count, fd_set* reading, fd_set* writing, fd_set* exceptional,
                     Timeout timeout) {
  const auto each_bit = [count](fd_set* set, auto action) {
    for (int fd = 0; set != nullptr && fd < std::min(count, FD_SETSIZE); ++fd) {
      action(fd, static_cast<std::size_t>(fd));
    }
  };
  const auto read_set = [&](fd_set* set) {
    FdSet bits;
    each_bit(set, [&](int fd, std::size_t bit) { bits[bit] = FD_ISSET(fd, set); });
    return bits;
  };
  const auto keep_only = [&](fd_set* set, const FdSet& bits) {
    each_bit(set, [&](int fd, std::size_t bit) {
      if (!bits[bit]) FD_CLR(fd, set);
    });
  };
  FdSet readable = read_set(reading);
  FdSet writable = read_set(writing);
  const int ready = outcome(kernel->select(count, readable, writable, timeout));
  if (ready >= 0) {
    keep_only(reading, readable);
    keep_only(writing, writable);
    keep_only(exceptional, {});
  }
  return ready;
}

int control(int fd, int command, std::va_list arguments) {
  const long argument = va_arg(arguments, long);
  if (kernel == nullptr || !kernel->is_open(fd)) {
    return static_cast<int>(syscall(SYS_fcntl, fd, command, argument));
  }
  switch (command) {
    case F_GETFD: return *kernel->close_on_exec(fd) ? FD_CLOEXEC : 0;
    case F_SETFD: return outcome(kernel->set_close_on_exec(fd, (argument & FD_CLOEXEC) != 0));
    case F_GETFL: return O_RDWR | O_NONBLOCK;
    case F_SETFL: return 0;
    default: return fail(std::errc::invalid_argument);
  }
}

}  // namespace

void ae::sim::divert_libc_calls_to(sim::Kernel* simulated) {
  kernel = simulated;
  stray_closes = 0;
}

void ae::sim::reserve_descriptors_up_to(int highest) { highest_reserved = highest; }

int ae::sim::count_stray_closes() { return stray_closes; }

#pragma GCC visibility push(default)
extern "C" {

int epoll_create1(int flags) noexcept {
  if (kernel == nullptr) return real(epoll_create1, __func__)(flags);
  const int fd = outcome(kernel->epoll_create());
  if (fd >= 0) outcome(kernel->set_close_on_exec(fd, (flags & EPOLL_CLOEXEC) != 0));
  return fd;
}

int epoll_create(int size) noexcept {
  return size > 0 ? epoll_create1(0) : fail(std::errc::invalid_argument);
}

int epoll_ctl(int epoll, int op, int fd, epoll_event* event) noexcept {
  if (kernel == nullptr) return real(epoll_ctl, __func__)(epoll, op, fd, event);
  if (op < EPOLL_CTL_ADD || op > EPOLL_CTL_MOD) return fail(std::errc::invalid_argument);
  if (event == nullptr && op != EPOLL_CTL_DEL) return fail(std::errc::bad_address);
  const epoll_event given = event == nullptr ? epoll_event{} : *event;
  return outcome(
      kernel->epoll_ctl(epoll, static_cast<EpollOp>(op), fd, Events{given.events}, given.data.u64));
}

int epoll_pwait(int epoll, epoll_event* events, int capacity, int timeout, const sigset_t* mask) {
  if (kernel == nullptr) return real(epoll_pwait, __func__)(epoll, events, capacity, timeout, mask);
  return simulated_epoll_wait(epoll, events, capacity, timeout);
}

int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  return epoll_pwait(epoll, events, capacity, timeout, nullptr);
}

int epoll_pwait2(int epoll, epoll_event* events, int capacity, const timespec* timeout,
                 const sigset_t* mask) {
  if (kernel == nullptr)
    return real(epoll_pwait2, __func__)(epoll, events, capacity, timeout, mask);
  return simulated_epoll_wait(epoll, events, capacity, timeout_of(timeout));
}

int poll(pollfd* fds, nfds_t count, int timeout) {
  if (kernel == nullptr) return real(poll, __func__)(fds, count, timeout);
  return simulated_poll(fds, count, timeout);
}

int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  if (kernel == nullptr) return real(ppoll, __func__)(fds, count, timeout, mask);
  return simulated_poll(fds, count, timeout_of(timeout));
}

int __poll_chk(pollfd* fds, nfds_t count, int timeout, std::size_t /*bytes*/) {
  return poll(fds, count, timeout);
}

int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                std::size_t /*bytes*/) {
  return ppoll(fds, count, timeout, mask);
}

int select(int count, fd_set* reading, fd_set* writing, fd_set* exceptional, timeval* timeout) {
  if (kernel == nullptr)
    return real(select, __func__)(count, reading, writing, exceptional, timeout);
  return simulated_select(count, reading, writing, exceptional, timeout_of(timeout));
}

int pselect(int count, fd_set* reading, fd_set* writing, fd_set* exceptional,
            const timespec* timeout, const sigset_t* mask) {
  if (kernel == nullptr) {
    return real(pselect, __func__)(count, reading, writing, exceptional, timeout, mask);
  }
  return simulated_select(count, reading, writing, exceptional, timeout_of(timeout));
}

// Allocators make the calls below while they start, when dlsym is not yet safe.

int close(int fd) {
  if (kernel == nullptr || fd < 0) return static_cast<int>(syscall(SYS_close, fd));
  if (kernel->is_open(fd)) return outcome(kernel->close(fd));
  // The subject may have opened a real file, but the lowest numbers are the agent's.
  if (fd > highest_reserved && syscall(SYS_close, fd) == 0) return 0;
  ++stray_closes;
  return fail(std::errc::bad_file_descriptor);
}

int fcntl(int fd, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  const int result = control(fd, command, arguments);
  va_end(arguments);
  return result;
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (kernel == nullptr) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const bool wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
  const Duration now = (wall ? kernel->wall_time() : kernel->monotonic_time()).time_since_epoch();
  const auto whole = floor<seconds>(now);
  *time = {whole.count(), std::chrono::nanoseconds{now - whole}.count()};
  return 0;
}

int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  TIMESPEC_TO_TIMEVAL(time, &now);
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
