// A spawned program's calls on simulated descriptors, other than those that only sockets have.
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>

#include "sim_poller/spawn/spawned.hpp"

namespace ae::sim {

Spawned::Answer Spawned::descriptor_call(int slot, GuestCall& call) {
  switch (call.number()) {
    case SYS_read:
    case SYS_recvfrom: return read_call(call);
    case SYS_write:
    case SYS_sendto: return write_call(slot, call);
    case SYS_close:
      // Programs begin by closing whatever they may have inherited.
      if ((!is_up() || may_close_twice_) && find(call.integer(0)) == nullptr) return -EBADF;
      return in_linux_form(close(call.integer(0)));
    default: break;
  }
  if (const Answer result = wait_call(call)) return result;
  if (const Answer result = opening_call(call)) return result;
  return control_call(call);
}

Result<int> Spawned::kernel_fd(int fd) {
  count_call();
  const Entry* const entry = find(fd);
  if (entry == nullptr) return std::errc::bad_file_descriptor;
  return entry->kernel_fd < 0 ? Result<int>{std::errc::not_a_socket} : entry->kernel_fd;
}

// ---- Reading and writing ------------------------------------------------------------------------

// For a call that would block. Succeeds when it is worth making again.
Result<> Spawned::await(int fd, Events events, bool may_block) {
  const Entry& entry = *find(fd);
  if (!may_block || *stage_.kernel.non_blocking(entry.kernel_fd)) return would_block;
  become_up();
  const Events wanted = events | Events::error | Events::hang_up | Events::invalid;
  const Result<> woken = block(events == Events::in ? entry.read_timeout : entry.write_timeout,
                               [&] { return has(readiness(fd), wanted); });
  return woken.error() == std::errc::timed_out ? would_block : woken;
}

long Spawned::read_call(GuestCall& call) {
  const int fd = call.integer(0);
  const int flags = call.integer(2);
  if ((flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE | MSG_TRUNC)) != 0) {
    return not_modelled("recv with MSG_PEEK, MSG_OOB, MSG_ERRQUEUE or MSG_TRUNC");
  }
  const std::span<char> buffer = call.buffer(1);
  std::size_t taken = 0;
  for (;;) {
    const auto rest = buffer.subspan(taken);
    const auto count = call.number() == SYS_read ? read(fd, rest) : receive(fd, rest);
    taken += count ? *count : 0;
    if (count && *count > 0 && taken < buffer.size() && (flags & MSG_WAITALL) != 0) continue;
    Result<> outcome = count.error();
    if (count.error() == would_block) {
      outcome = await(fd, Events::in, (flags & MSG_DONTWAIT) == 0);
      if (outcome) continue;
    }
    call.returns(1, taken);
    return taken > 0 ? static_cast<long>(taken) : in_linux_form(outcome);
  }
}

// On a blocking descriptor it returns only when all is written.
long Spawned::write_call(int slot, GuestCall& call) {
  const int fd = call.integer(0);
  const int flags = call.integer(2);
  if ((flags & MSG_OOB) != 0) return not_modelled("send with MSG_OOB");
  const std::string_view bytes = call.text(1);
  call.returns(1, 0);
  for (std::size_t sent = 0;;) {
    const auto rest = bytes.substr(sent);
    const auto count = call.number() == SYS_write ? write(fd, rest) : send(fd, rest);
    sent += count ? *count : 0;
    Result<> outcome = count.error();
    if (count ? sent < bytes.size() : count.error() == would_block) {
      outcome = await(fd, Events::out, (flags & MSG_DONTWAIT) == 0);
      if (outcome) continue;
    }
    if (sent > 0) return static_cast<long>(sent);
    if (outcome.error() == std::errc::broken_pipe && (flags & MSG_NOSIGNAL) == 0)
      raise(SIGPIPE, slot);
    return in_linux_form(outcome);
  }
}

// ---- Waiting ------------------------------------------------------------------------------------

long Spawned::select_call(GuestCall& call) {
  std::array<fd_set, 3> sets{};
  const auto each_set = [&](const auto& action) {
    for (std::size_t i = 0; i < sets.size(); ++i) {
      const std::span<char> bytes = call.buffer(2 + i);
      action(&sets.at(i), bytes.data(), std::min(bytes.size(), sizeof(fd_set)));
    }
  };
  each_set([](fd_set* set, char* bytes, std::size_t size) { std::memcpy(set, bytes, size); });
  auto& [reading, writing, exceptional] = sets;
  const auto count =
      own_calls().select(call.integer(1), &reading, &writing, &exceptional, until(call.value(0)));
  each_set([](fd_set* set, char* bytes, std::size_t size) { std::memcpy(bytes, set, size); });
  return in_linux_form(count);
}

Spawned::Answer Spawned::wait_call(GuestCall& call) {
  switch (call.number()) {
    case SYS_epoll_ctl:
      return in_linux_form(own_calls().epoll_ctl(call.integer(0), call.integer(1), call.integer(2),
                                                 call.object<epoll_event>(3)));
    case SYS_epoll_wait: {
      // Each thread needs its own, since this one blocks with it.
      std::vector<Kernel::EpollEvent> scratch = std::exchange(epoll_scratch_, {});
      const auto events = call.buffer<epoll_event>(2);
      const auto count = libc::CCalls<Process>{*this, scratch}.epoll_wait(
          call.integer(1), events.data(), static_cast<int>(events.size()), until(call.value(0)));
      epoll_scratch_ = std::move(scratch);
      if (count) call.returns(2, static_cast<std::size_t>(*count) * sizeof(epoll_event));
      return in_linux_form(count);
    }
    case SYS_poll: {
      const auto fds = call.buffer<pollfd>(1);
      return in_linux_form(own_calls().poll(fds.data(), fds.size(), until(call.value(0))));
    }
    case SYS_select: return select_call(call);
    default: return std::nullopt;
  }
}

// ---- Opening and controlling --------------------------------------------------------------------

Spawned::Answer Spawned::opening_call(GuestCall& call) {
  const auto open_one = [&](Entry::Kind kind, const auto& make) {
    const Result<> room = enter_to_open(1);
    const Result<int> fd = room ? make() : room.error();
    return in_linux_form(
        noted(fd ? install({kind, *fd}) : fd, [&] { return name_of_call(call.number()); }));
  };
  const auto open_pair = [&](const char* name, std::span<int> numbers, const auto& make) -> long {
    if (numbers.size() != 2) return -EFAULT;
    const Result<> room = enter_to_open(2);
    const Result<> made = room ? make(numbers.data()) : room;
    const auto pair = install(name, made ? Result<FdPair>{{numbers[0], numbers[1]}} : made.error());
    if (pair) std::ranges::copy(std::array{pair->first, pair->second}, numbers.begin());
    return in_linux_form(Result<>{pair.error()});
  };
  auto calls = kernel_calls();
  const int first = call.integer(0);
  const int flags = call.integer(1);
  switch (call.number()) {
    case SYS_epoll_create1:
      return open_one(Entry::Kind::epoll, [&] { return calls.epoll_create1(first); });
    case SYS_eventfd2:
      return open_one(Entry::Kind::plain,
                      [&] { return calls.eventfd(static_cast<unsigned>(first), flags); });
    case SYS_timerfd_create:
      return open_one(Entry::Kind::timer, [&] { return calls.timerfd_create(first, flags); });
    case SYS_pipe2:
      return open_pair("pipe", call.buffer<int>(0),
                       [&](int* ends) { return calls.pipe2(ends, flags); });
    case SYS_socketpair:
      return open_pair("socket_pair", call.buffer<int>(2), [&](int* ends) {
        return calls.with_flags(stage_.kernel.socket_pair(pipe_bytes), flags, ends);
      });
    default: return std::nullopt;
  }
}

Spawned::Answer Spawned::control_call(GuestCall& call) {
  const long number = call.number();
  if (number != SYS_fcntl && number != SYS_ioctl && number != SYS_timerfd_gettime &&
      number != SYS_timerfd_settime) {
    return std::nullopt;
  }
  const auto fd = kernel_fd(call.integer(0));
  if (!fd) return in_linux_form(fd);
  auto calls = kernel_calls();
  const int command = call.integer(1);
  if (number == SYS_timerfd_gettime) {
    return in_linux_form(calls.timerfd_gettime(*fd, call.object<itimerspec>(1)));
  }
  if (number == SYS_timerfd_settime) {
    return in_linux_form(calls.timerfd_settime(*fd, command, call.object<itimerspec>(2),
                                               call.object<itimerspec>(3)));
  }
  if (number == SYS_fcntl) {
    if (command == F_GETPIPE_SZ || command == F_SETPIPE_SZ) return pipe_bytes;
    const auto result = calls.fcntl(*fd, command, call.value(2));
    if (result.error() != sim::not_modelled) return in_linux_form(result);
    return not_modelled("fcntl with command " + std::to_string(command));
  }
  int* const argument = call.object<int>(2);
  const Result<> result = calls.ioctl(*fd, static_cast<unsigned>(command), argument);
  if (const Socket& socket = find(call.integer(0))->socket;
      result && socket && command == FIONREAD) {
    *argument = std::min(*argument, static_cast<int>(socket.readable()));
  }
  if (result.error() != sim::not_modelled) return in_linux_form(result);
  if (command != TCGETS) note_refusal("ioctl with request " + std::to_string(command));
  return -ENOTTY;
}

}  // namespace ae::sim
