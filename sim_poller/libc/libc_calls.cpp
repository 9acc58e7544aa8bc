// Preloaded definitions of the C library's calls, in all their usual spellings.
#undef _FORTIFY_SOURCE    // which would define some of them inline
#undef _FILE_OFFSET_BITS  // which would rename some
#undef _TIME_BITS

#include "sim_poller/libc/libc_calls.hpp"

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "sim_poller/libc/diversion.hpp"

namespace ae::sim::libc {
namespace {

// Allocators make some of these calls while they start, when dlsym is not yet safe.
int really(long number, auto... arguments) {
  return static_cast<int>(syscall(number, arguments...));
}

// For calls outside a scenario, such as those of a library's constructors.
template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// The lowest free real number from `lowest` up, now held by a shadow. If none can be had, no real
// file could take that number either.
int shadow_from(int lowest) {
  const int shadow = really(SYS_fcntl, STDIN_FILENO, F_DUPFD_CLOEXEC, lowest);
  return shadow < 0 ? lowest : shadow;
}

// A descriptor that the program was handed may share its number with a real file of the program's,
// which is then the one that it means.
bool is_simulated(int fd) {
  if (was_opened_by_program(fd)) return true;
  if (kernel() == nullptr || !kernel()->is_open(fd)) return false;
  return fd <= diversion().highest_reserved || really(SYS_fcntl, fd, F_GETFD) < 0;
}

// Makes `attempt`. On a blocking descriptor, waits for `events` and repeats it until it succeeds.
Result<std::size_t> blocking(int fd, Events events, const auto& attempt) {
  for (;;) {
    const Result<std::size_t> count = attempt();
    const bool would_block = count.error() == std::errc::resource_unavailable_try_again;
    if (!would_block || *kernel()->non_blocking(fd)) return count;
    Kernel::PollFd entry{fd, static_cast<short>(events), 0};
    if (const auto ready = kernel()->poll({&entry, 1}, forever); !ready) return ready.error();
  }
}

int adopt_both(Result<> opened, int* ends) {
  if (opened) {
    for (int& end : std::span{ends, 2}) end = *adopt(end);
  }
  return outcome(opened);
}

}  // namespace

// Never destroyed, since the calls go on being made while the process exits.
Diversion& diversion() {
  static union Immortal {
    Diversion state{};
    Immortal() {}   // NOLINT(modernize-use-equals-default): that would be deleted
    ~Immortal() {}  // NOLINT(modernize-use-equals-default)
  } immortal;
  return immortal.state;
}

Result<int> adopt(Result<int> fd) {
  if (!fd) return fd;
  int number = shadow_from(*fd);
  while (number != *fd && kernel()->is_open(number)) {
    really(SYS_close, number);
    number = shadow_from(number + 1);
  }
  if (number != *fd) kernel()->renumber(*fd, number).or_throw("numbering a descriptor");
  diversion().own.insert(number);
  return number;
}

}  // namespace ae::sim::libc

using namespace ae;
using namespace ae::sim::libc;

void sim::divert_libc_calls_to(Kernel* kernel) {
  Diversion& state = diversion();
  for (const int shadow : state.own) really(SYS_close, shadow);
  state.own.clear();
  state.notes.clear();
  state.stray_closes = 0;
  state.kernel = kernel;
}

bool sim::was_opened_by_program(int fd) { return diversion().own.contains(fd); }
void sim::reserve_descriptors_up_to(int highest) { diversion().highest_reserved = highest; }
int sim::count_stray_closes() { return diversion().stray_closes; }

#pragma GCC visibility push(default)
extern "C" {

// ---- Waiting ------------------------------------------------------------------------------------

int epoll_create1(int flags) noexcept {
  if (kernel() == nullptr) return really(SYS_epoll_create1, flags);
  return outcome(adopt(calls().epoll_create1(flags)));
}

int epoll_create(int size) noexcept {
  return size > 0 ? epoll_create1(0) : fail(std::errc::invalid_argument);
}

int epoll_ctl(int epoll, int op, int fd, epoll_event* event) noexcept {
  if (kernel() == nullptr) return really(SYS_epoll_ctl, epoll, op, fd, event);
  return outcome(calls().epoll_ctl(epoll, op, fd, event));
}

int epoll_pwait(int epoll, epoll_event* events, int capacity, int timeout, const sigset_t* mask) {
  if (kernel() == nullptr) {
    return real(epoll_pwait, __func__)(epoll, events, capacity, timeout, mask);
  }
  return outcome(calls().epoll_wait(epoll, events, capacity, sim::from_milliseconds(timeout)));
}

int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  return epoll_pwait(epoll, events, capacity, timeout, nullptr);
}

int epoll_pwait2(int epoll, epoll_event* events, int capacity, const timespec* timeout,
                 const sigset_t* mask) {
  if (kernel() == nullptr) {
    return real(epoll_pwait2, __func__)(epoll, events, capacity, timeout, mask);
  }
  return outcome(calls().epoll_wait(epoll, events, capacity, timeout_of(timeout)));
}

int poll(pollfd* fds, nfds_t count, int timeout) {
  if (kernel() == nullptr) return real(poll, __func__)(fds, count, timeout);
  return outcome(calls().poll(fds, count, sim::from_milliseconds(timeout)));
}

int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  if (kernel() == nullptr) return real(ppoll, __func__)(fds, count, timeout, mask);
  return outcome(calls().poll(fds, count, timeout_of(timeout)));
}

int __poll_chk(pollfd* fds, nfds_t count, int timeout, std::size_t /*bytes*/) {
  return poll(fds, count, timeout);
}

int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                std::size_t /*bytes*/) {
  return ppoll(fds, count, timeout, mask);
}

int select(int count, fd_set* reading, fd_set* writing, fd_set* exceptional, timeval* timeout) {
  if (kernel() == nullptr) {
    return real(select, __func__)(count, reading, writing, exceptional, timeout);
  }
  return outcome(calls().select(count, reading, writing, exceptional, timeout_of(timeout)));
}

int pselect(int count, fd_set* reading, fd_set* writing, fd_set* exceptional,
            const timespec* timeout, const sigset_t* mask) {
  if (kernel() == nullptr) {
    return real(pselect, __func__)(count, reading, writing, exceptional, timeout, mask);
  }
  return outcome(calls().select(count, reading, writing, exceptional, timeout_of(timeout)));
}

// ---- Descriptors of the program's own -----------------------------------------------------------

int pipe2(int ends[2], int flags) noexcept {
  if (kernel() == nullptr) return really(SYS_pipe2, ends, flags);
  return adopt_both(calls().pipe2(ends, flags), ends);
}

int pipe(int ends[2]) noexcept { return pipe2(ends, 0); }

int socketpair(int family, int type, int protocol, int ends[2]) noexcept {
  if (kernel() == nullptr || (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) {
    return really(SYS_socketpair, family, type, protocol, ends);
  }
  return adopt_both(calls().with_flags(kernel()->socket_pair(sim::pipe_bytes), type, ends), ends);
}

int eventfd(unsigned initial, int flags) noexcept {
  if (kernel() == nullptr) return really(SYS_eventfd2, initial, flags);
  return outcome(adopt(calls().eventfd(initial, flags)));
}

int timerfd_create(clockid_t clock, int flags) noexcept {
  if (kernel() == nullptr) return really(SYS_timerfd_create, clock, flags);
  return outcome(adopt(calls().timerfd_create(clock, flags)));
}

int timerfd_settime(int fd, int flags, const itimerspec* value, itimerspec* previous) noexcept {
  if (!is_simulated(fd)) return really(SYS_timerfd_settime, fd, flags, value, previous);
  return outcome(calls().timerfd_settime(fd, flags, value, previous));
}

int timerfd_gettime(int fd, itimerspec* value) noexcept {
  if (!is_simulated(fd)) return really(SYS_timerfd_gettime, fd, value);
  return outcome(calls().timerfd_gettime(fd, value));
}

ssize_t read(int fd, void* buffer, std::size_t size) {
  if (!sim::was_opened_by_program(fd)) return syscall(SYS_read, fd, buffer, size);
  const auto attempt = [&] { return kernel()->read(fd, {static_cast<char*>(buffer), size}); };
  return outcome(blocking(fd, Events::in, attempt));
}

ssize_t write(int fd, const void* bytes, std::size_t size) {
  if (!sim::was_opened_by_program(fd)) return syscall(SYS_write, fd, bytes, size);
  const auto attempt = [&] { return kernel()->write(fd, {static_cast<const char*>(bytes), size}); };
  return outcome(blocking(fd, Events::out, attempt));
}

ssize_t __read_chk(int fd, void* buffer, std::size_t size, std::size_t /*room*/) {
  return read(fd, buffer, size);
}

ssize_t recv(int fd, void* buffer, std::size_t size, int flags) {
  if (!sim::was_opened_by_program(fd)) return syscall(SYS_recvfrom, fd, buffer, size, flags, 0, 0);
  if ((flags & MSG_DONTWAIT) == 0) return read(fd, buffer, size);
  return outcome(kernel()->receive(fd, {static_cast<char*>(buffer), size}));
}

ssize_t send(int fd, const void* bytes, std::size_t size, int flags) {
  if (!sim::was_opened_by_program(fd)) return syscall(SYS_sendto, fd, bytes, size, flags, 0, 0);
  if ((flags & MSG_DONTWAIT) == 0) return write(fd, bytes, size);
  return outcome(kernel()->send(fd, {static_cast<const char*>(bytes), size}));
}

int eventfd_read(int fd, eventfd_t* value) { return read(fd, value, sizeof *value) < 0 ? -1 : 0; }
int eventfd_write(int fd, eventfd_t value) { return write(fd, &value, sizeof value) < 0 ? -1 : 0; }

int close(int fd) {
  if (kernel() == nullptr || fd < 0) return really(SYS_close, fd);
  Diversion& state = diversion();
  if (is_simulated(fd)) {
    if (state.own.erase(fd) > 0) really(SYS_close, fd);
    std::erase_if(state.notes, [fd](const auto& note) {
      return std::get<0>(note.first) == fd || std::get<1>(note.first) == fd;
    });
    return outcome(kernel()->close(fd));
  }
  // The subject may have opened a real file, but the lowest numbers are the agent's.
  if (fd > state.highest_reserved && really(SYS_close, fd) == 0) return 0;
  ++state.stray_closes;
  return fail(std::errc::bad_file_descriptor);
}

int fcntl(int fd, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  if (!is_simulated(fd)) return really(SYS_fcntl, fd, command, argument);
  return outcome(calls().fcntl(fd, command, argument));
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, request);
  int* const argument = va_arg(arguments, int*);
  va_end(arguments);
  if (!is_simulated(fd)) return really(SYS_ioctl, fd, request, argument);
  return outcome(calls().ioctl(fd, request, argument));
}

// ---- Clocks -------------------------------------------------------------------------------------

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (kernel() == nullptr) return really(SYS_clock_gettime, clock, time);
  const Instant now = is_wall_clock(clock) ? kernel()->wall_time() : kernel()->monotonic_time();
  *time = timespec_of(now.time_since_epoch());
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
