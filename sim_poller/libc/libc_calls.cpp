// Performs the C library's calls on a kernel that is in the program's own process.
#include "sim_poller/libc/libc_calls.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "sim_poller/libc/diversion.hpp"
#include "sim_poller/libc/system_call.hpp"

namespace ae::sim::libc {
namespace {

using Answer = std::optional<long>;  // none if the call is not one of those in hand

// A real system call. It returns a negated errno.
long really(long number, auto... arguments) {
  const int former_error = errno;
  const long result = syscall(number, word(arguments)...);
  return result < 0 ? -std::exchange(errno, former_error) : result;
}

// The lowest free real number from `lowest` up, now held by a shadow. If none can be had, no real
// file could take that number either.
int shadow_from(int lowest) {
  const long shadow = really(SYS_fcntl, STDIN_FILENO, F_DUPFD_CLOEXEC, lowest);
  return shadow < 0 ? lowest : static_cast<int>(shadow);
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

Result<> adopt_both(Result<> opened, int* ends) {
  if (opened) {
    for (int& end : std::span{ends, 2}) end = *adopt(end);
  }
  return opened;
}

Answer wait_call(const SystemCall& call) {
  const int first = call.integer(0);
  const auto timeout = [&](std::size_t index) { return timeout_of(call.pointer<timespec>(index)); };
  const auto wait_in_epoll = [&](Timeout longest) {
    return in_linux_form(
        calls().epoll_wait(first, call.pointer<epoll_event>(1), call.integer(2), longest));
  };
  switch (call.number) {
    case SYS_clock_gettime: {
      const Instant now = is_wall_clock(first) ? kernel()->wall_time() : kernel()->monotonic_time();
      *call.pointer<timespec>(1) = timespec_of(now.time_since_epoch());
      return 0;
    }
    case SYS_epoll_ctl:
      return in_linux_form(
          calls().epoll_ctl(first, call.integer(1), call.integer(2), call.pointer<epoll_event>(3)));
    case SYS_epoll_pwait: return wait_in_epoll(from_milliseconds(call.integer(3)));
    case SYS_epoll_pwait2: return wait_in_epoll(timeout(3));
    case SYS_ppoll:
      return in_linux_form(calls().poll(call.pointer<pollfd>(0), call.size(1), timeout(2)));
    case SYS_pselect6:
      return in_linux_form(calls().select(first, call.pointer<fd_set>(1), call.pointer<fd_set>(2),
                                          call.pointer<fd_set>(3), timeout(4)));
    default: return std::nullopt;
  }
}

Answer opening_call(const SystemCall& call) {
  const int first = call.integer(0);
  const int flags = call.integer(1);
  switch (call.number) {
    case SYS_epoll_create1: return in_linux_form(adopt(calls().epoll_create1(first)));
    case SYS_eventfd2:
      return in_linux_form(adopt(calls().eventfd(static_cast<unsigned>(first), flags)));
    case SYS_timerfd_create: return in_linux_form(adopt(calls().timerfd_create(first, flags)));
    case SYS_pipe2: {
      int* const ends = call.pointer<int>(0);
      return in_linux_form(adopt_both(calls().pipe2(ends, flags), ends));
    }
    case SYS_socketpair: {
      if ((flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) return std::nullopt;
      int* const ends = call.pointer<int>(3);
      return in_linux_form(
          adopt_both(calls().with_flags(kernel()->socket_pair(pipe_bytes), flags, ends), ends));
    }
    default: return std::nullopt;
  }
}

Answer transfer_call(const SystemCall& call) {
  const int fd = call.integer(0);
  const bool reads = call.number == SYS_read || call.number == SYS_recvfrom;
  const bool writes = call.number == SYS_write || call.number == SYS_sendto;
  if (!(reads || writes) || !was_opened_by_program(fd)) return std::nullopt;
  const std::span buffer{call.pointer(1), call.size(2)};
  const std::string_view bytes{buffer.data(), buffer.size()};
  if ((call.integer(3) & MSG_DONTWAIT) != 0) {
    return in_linux_form(reads ? kernel()->receive(fd, buffer) : kernel()->send(fd, bytes));
  }
  return in_linux_form(blocking(fd, reads ? Events::in : Events::out, [&] {
    return reads ? kernel()->read(fd, buffer) : kernel()->write(fd, bytes);
  }));
}

long close_call(int fd) {
  if (fd < 0) return -EBADF;
  Diversion& state = diversion();
  if (is_simulated(fd)) {
    if (state.own.erase(fd) > 0) really(SYS_close, fd);
    std::erase_if(state.notes, [fd](const auto& note) {
      return std::get<0>(note.first) == fd || std::get<1>(note.first) == fd;
    });
    return in_linux_form(kernel()->close(fd));
  }
  // The subject may have opened a real file, but the lowest numbers are the agent's.
  if (fd > state.highest_reserved && really(SYS_close, fd) == 0) return 0;
  ++state.stray_closes;
  return -EBADF;
}

Answer control_call(const SystemCall& call) {
  const int fd = call.integer(0);
  const auto if_simulated = [fd](const auto& make) {
    return is_simulated(fd) ? Answer{in_linux_form(make())} : std::nullopt;
  };
  const auto setting = [&](std::size_t index) { return call.pointer<itimerspec>(index); };
  switch (call.number) {
    case SYS_close: return close_call(fd);
    case SYS_fcntl:
      return if_simulated([&] { return calls().fcntl(fd, call.integer(1), call.words[2]); });
    case SYS_ioctl:
      return if_simulated([&] { return calls().ioctl(fd, call.size(1), call.pointer<int>(2)); });
    case SYS_timerfd_gettime:
      return if_simulated([&] { return calls().timerfd_gettime(fd, setting(1)); });
    case SYS_timerfd_settime:
      return if_simulated(
          [&] { return calls().timerfd_settime(fd, call.integer(1), setting(2), setting(3)); });
    default: return std::nullopt;
  }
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

// Calls outside a scenario, such as those of a library's constructors, are real.
long perform(const SystemCall& call) {
  if (kernel() != nullptr) {
    for (const auto part : {wait_call, control_call, opening_call, transfer_call}) {
      if (const Answer result = part(call)) return *result;
    }
  }
  return std::apply([&](auto... words) { return really(call.number, words...); }, call.words);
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
