// Preloaded definitions of the C library's calls, in all their usual spellings. They may be called
// from inside malloc, and before any constructor has run.
#undef _FORTIFY_SOURCE    // which would define some of them inline
#undef _FILE_OFFSET_BITS  // which would rename some
#undef _TIME_BITS

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "sim_poller/libc/c_time.hpp"
#include "sim_poller/libc/system_call.hpp"

// The C library's report of an overflow that _FORTIFY_SOURCE has caught.
extern "C" [[noreturn, gnu::visibility("default")]] void __chk_fail();

namespace {

using namespace ae::sim::libc;

constexpr std::size_t mask_bytes = 8;  // Linux's sigset_t is smaller than the C library's

template <class Result = int>
Result call(long number, auto... arguments) {
  const long result = perform({number, {word(arguments)...}});
  if (result >= 0) return static_cast<Result>(result);
  errno = static_cast<int>(-result);
  return -1;
}

// For a call in which pthread_cancel must be able to end a thread.
template <class Result = int>
Result cancellable(long number, auto... arguments) {
  int type = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS,
                        &type);  // NOLINT(*-asynchronous, cert-pos47-c)
  const auto result = call<Result>(number, arguments...);
  pthread_setcanceltype(type, &type);
  return result;
}

// Linux leaves the time that was not slept in `timeout`.
int select_for(timespec* timeout, const sigset_t* mask, auto... count_and_sets) {
  const std::array mask_and_size{word(mask), word(mask_bytes)};
  return cancellable(SYS_pselect6, count_and_sets..., timeout, mask_and_size.data());
}

timespec* copy_of(const timespec* timeout, timespec&& copy = {}) {
  return timeout == nullptr ? nullptr : &(copy = *timeout);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// ---- Waiting ------------------------------------------------------------------------------------

int epoll_create1(int flags) noexcept { return call(SYS_epoll_create1, flags); }
int epoll_create(int size) noexcept { return epoll_create1(size > 0 ? 0 : -1); }  // -1 is invalid

int epoll_ctl(int epoll, int op, int fd, epoll_event* event) noexcept {
  return call(SYS_epoll_ctl, epoll, op, fd, event);
}

int epoll_pwait(int epoll, epoll_event* events, int capacity, int timeout, const sigset_t* mask) {
  return cancellable(SYS_epoll_pwait, epoll, events, capacity, timeout, mask, mask_bytes);
}

int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  return epoll_pwait(epoll, events, capacity, timeout, nullptr);
}

int epoll_pwait2(int epoll, epoll_event* events, int capacity, const timespec* timeout,
                 const sigset_t* mask) {
  return cancellable(SYS_epoll_pwait2, epoll, events, capacity, timeout, mask, mask_bytes);
}

int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return cancellable(SYS_ppoll, fds, count, copy_of(timeout), mask, mask_bytes);
}

int poll(pollfd* fds, nfds_t count, int timeout) {
  const timespec length = timespec_of(std::chrono::milliseconds{timeout});
  return ppoll(fds, count, timeout < 0 ? nullptr : &length, nullptr);
}

int __poll_chk(pollfd* fds, nfds_t count, int timeout, std::size_t room) {
  if (count > room / sizeof *fds) __chk_fail();
  return poll(fds, count, timeout);
}

int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                std::size_t room) {
  if (count > room / sizeof *fds) __chk_fail();
  return ppoll(fds, count, timeout, mask);
}

int pselect(int count, fd_set* reading, fd_set* writing, fd_set* exceptional,
            const timespec* timeout, const sigset_t* mask) {
  return select_for(copy_of(timeout), mask, count, reading, writing, exceptional);
}

int select(int count, fd_set* reading, fd_set* writing, fd_set* exceptional, timeval* timeout) {
  if (timeout == nullptr) return pselect(count, reading, writing, exceptional, nullptr, nullptr);
  timespec left = timespec_of(duration_of(*timeout));
  const int ready = select_for(&left, nullptr, count, reading, writing, exceptional);
  if (left.tv_sec >= 0) TIMESPEC_TO_TIMEVAL(timeout, &left);
  return ready;
}

// ---- Opening, controlling and closing -----------------------------------------------------------

int pipe2(int ends[2], int flags) noexcept { return call(SYS_pipe2, ends, flags); }
int pipe(int ends[2]) noexcept { return pipe2(ends, 0); }
int eventfd(unsigned initial, int flags) noexcept { return call(SYS_eventfd2, initial, flags); }
int close(int fd) { return cancellable(SYS_close, fd); }

int timerfd_create(clockid_t clock, int flags) noexcept {
  return call(SYS_timerfd_create, clock, flags);
}

int timerfd_settime(int fd, int flags, const itimerspec* value, itimerspec* previous) noexcept {
  return call(SYS_timerfd_settime, fd, flags, value, previous);
}

int timerfd_gettime(int fd, itimerspec* value) noexcept {
  return call(SYS_timerfd_gettime, fd, value);
}

int fcntl(int fd, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  return call(SYS_fcntl, fd, command, argument);
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, request);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  return call(SYS_ioctl, fd, request, argument);
}

// ---- Sockets ------------------------------------------------------------------------------------

int socketpair(int family, int type, int protocol, int ends[2]) noexcept {
  return call(SYS_socketpair, family, type, protocol, ends);
}

int accept4(int fd, sockaddr* address, socklen_t* length, int flags) {
  return cancellable(SYS_accept4, fd, address, length, flags);
}

int accept(int fd, sockaddr* address, socklen_t* length) { return accept4(fd, address, length, 0); }
int shutdown(int fd, int how) noexcept { return call(SYS_shutdown, fd, how); }

int getsockname(int fd, sockaddr* address, socklen_t* length) noexcept {
  return call(SYS_getsockname, fd, address, length);
}

int getpeername(int fd, sockaddr* address, socklen_t* length) noexcept {
  return call(SYS_getpeername, fd, address, length);
}

int setsockopt(int fd, int level, int name, const void* value, socklen_t length) noexcept {
  return call(SYS_setsockopt, fd, level, name, value, length);
}

// ---- Reading and writing ------------------------------------------------------------------------

ssize_t read(int fd, void* buffer, std::size_t size) {
  return cancellable<ssize_t>(SYS_read, fd, buffer, size);
}

ssize_t __read_chk(int fd, void* buffer, std::size_t size, std::size_t room) {
  if (size > room) __chk_fail();
  return read(fd, buffer, size);
}

ssize_t write(int fd, const void* bytes, std::size_t size) {
  return cancellable<ssize_t>(SYS_write, fd, bytes, size);
}

ssize_t readv(int fd, const iovec* parts, int count) {
  return cancellable<ssize_t>(SYS_readv, fd, parts, count);
}

ssize_t writev(int fd, const iovec* parts, int count) {
  return cancellable<ssize_t>(SYS_writev, fd, parts, count);
}

ssize_t recv(int fd, void* buffer, std::size_t size, int flags) {
  return cancellable<ssize_t>(SYS_recvfrom, fd, buffer, size, flags);
}

ssize_t send(int fd, const void* bytes, std::size_t size, int flags) {
  return cancellable<ssize_t>(SYS_sendto, fd, bytes, size, flags);
}

int eventfd_read(int fd, eventfd_t* value) { return read(fd, value, sizeof *value) < 0 ? -1 : 0; }
int eventfd_write(int fd, eventfd_t value) { return write(fd, &value, sizeof value) < 0 ? -1 : 0; }

// ---- Clocks, which the C library would read without a system call -------------------------------

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return call(SYS_clock_gettime, clock, time);
}

int timespec_get(timespec* time, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

int gettimeofday(timeval* time, void* zone) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  timeval* const volatile wanted =
      time;  // which the header says is never null, and the manual may be
  if (wanted != nullptr) TIMESPEC_TO_TIMEVAL(time, &now);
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
