// Calls on simulated descriptors, each brought to one spelling for the runner to answer.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

#include "sim_poller/libc/c_time.hpp"
#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {
namespace {

Argument window_of(std::span<const iovec> parts, std::size_t skip) {
  Argument window;
  window.parts = parts;
  window.skip = skip;
  for (const iovec& part : parts) window.size += part.iov_len;
  window.size = std::min(window.size - skip, largest_transfer);
  return window;
}

// `number` is SYS_read or SYS_write, or for sockets alone SYS_recvfrom or SYS_sendto.
long transfer(long number, int fd, std::span<const iovec> parts, int flags = 0) {
  const bool writes = number == SYS_write || number == SYS_sendto;
  for (long moved = 0;;) {
    Argument window = window_of(parts, static_cast<std::size_t>(moved));
    if (moved > 0 && window.size == 0) return moved;
    (writes ? window.is_given : window.is_returned) = true;
    const long count = ask(number, fd, window, flags);
    if (count < 0) return moved > 0 ? moved : count;
    moved += count;
    if (count < word(largest_transfer) || (!writes && (flags & MSG_WAITALL) == 0)) return moved;
  }
}

long transfer_one(long number, const Trap& trap, int flags = 0) {
  const iovec part{trap.pointer(1), trap.size(2)};
  return transfer(number, trap.integer(0), {&part, 1}, flags);
}

long transfer_message(long number, const Trap& trap) {
  auto& message = *trap.pointer<msghdr>(1);
  if (number == SYS_recvfrom) {
    message.msg_namelen = 0;
    message.msg_controllen = 0;
    message.msg_flags = 0;
  }
  if (message.msg_iovlen > IOV_MAX) return -EMSGSIZE;
  if (message.msg_controllen > 0) return not_modelled(trap, "with ancillary data");
  return transfer(number, trap.integer(0), {message.msg_iov, message.msg_iovlen}, trap.integer(2));
}

Answer transfer_call(const Trap& trap) {
  const auto transfer_parts = [&](long number) -> long {
    if (trap.size(2) > IOV_MAX) return -EINVAL;
    return transfer(number, trap.integer(0), {trap.pointer<const iovec>(1), trap.size(2)});
  };
  switch (trap.number) {
    case SYS_read:
    case SYS_write: return transfer_one(trap.number, trap);
    case SYS_readv: return transfer_parts(SYS_read);
    case SYS_writev: return transfer_parts(SYS_write);
    case SYS_recvfrom:
      if (trap.pointer(4) != nullptr) *trap.pointer<socklen_t>(5) = 0;
      [[fallthrough]];
    case SYS_sendto: return transfer_one(trap.number, trap, trap.integer(3));
    case SYS_recvmsg: return transfer_message(SYS_recvfrom, trap);
    case SYS_sendmsg: return transfer_message(SYS_sendto, trap);
    default: return std::nullopt;
  }
}

// ---- Waiting ------------------------------------------------------------------------------------

long deadline_in(int milliseconds) {
  if (milliseconds < 0) return no_deadline;
  const timespec timeout = timespec_of(std::chrono::milliseconds{milliseconds});
  return deadline_after(&timeout);
}

long wait(long number, long deadline, const Signals* mask, auto... arguments) {
  if (deadline == invalid_deadline) return -EINVAL;
  return wait_with_mask(mask) ? ask(number, deadline, arguments...) : -EINTR;
}

long wait_in_epoll(const Trap& trap, long deadline, const Signals* mask) {
  const auto room = static_cast<std::size_t>(std::clamp(trap.integer(2), 0, 16'384));
  return wait(SYS_epoll_wait, deadline, mask, trap.integer(0),
              returned(trap.pointer(1), room * sizeof(epoll_event)));
}

long wait_in_poll(const Trap& trap, long deadline, const Signals* mask) {
  return wait(SYS_poll, deadline, mask, updated(trap.pointer(0), trap.size(1) * sizeof(pollfd)));
}

// Linux leaves the time that was not slept in its argument.
long wait_in_select(const Trap& trap) {
  // A set may be shorter than an fd_set, and select(2) looks no further than it must.
  const int count = std::min(trap.integer(0), channel->descriptor_limit);
  if (count < 0) return -EINVAL;
  if (count > FD_SETSIZE) return not_modelled(trap, "with more than 1,024 descriptors");
  const std::size_t size = words_for((static_cast<std::size_t>(count) + 7) / 8) * sizeof(long);
  auto* const timeout = trap.pointer<timespec>(4);
  const auto* const* const mask = trap.pointer<const Signals*>(5);
  const long deadline = deadline_after(timeout);
  const long result = wait(SYS_select, deadline, mask == nullptr ? nullptr : *mask, count,
                           updated(trap.pointer(1), size), updated(trap.pointer(2), size),
                           updated(trap.pointer(3), size));
  if (deadline >= 0) *timeout = time_until(deadline);
  return result;
}

Answer wait_call(const Trap& trap) {
  const auto mask = [&](std::size_t index) { return trap.pointer<const Signals>(index); };
  const auto after = [&](std::size_t index) {
    return deadline_after(trap.pointer<timespec>(index));
  };
  switch (trap.number) {
    case SYS_epoll_pwait: return wait_in_epoll(trap, deadline_in(trap.integer(3)), mask(4));
    case SYS_epoll_pwait2: return wait_in_epoll(trap, after(3), mask(4));
    case SYS_ppoll: return wait_in_poll(trap, after(2), mask(3));
    case SYS_pselect6: return wait_in_select(trap);
    case SYS_epoll_ctl:
      return ask(
          SYS_epoll_ctl, trap.integer(0), trap.integer(1), trap.integer(2),
          given(trap.integer(1) == EPOLL_CTL_DEL ? nullptr : trap.pointer(3), sizeof(epoll_event)));
    default: return std::nullopt;
  }
}

// ---- Sockets ------------------------------------------------------------------------------------

// For a call that fills a buffer and says how long the whole of it would be.
long ask_with_length(const Trap& trap, long number, std::size_t buffer, auto... others) {
  auto* const length =
      trap.pointer(buffer) == nullptr ? nullptr : trap.pointer<socklen_t>(buffer + 1);
  const std::size_t room = length == nullptr ? 0 : std::min<std::size_t>(*length, 256);
  return ask(number, trap.integer(0), returned(trap.pointer(buffer), room),
             returned(length, sizeof *length), others...);
}

long open_socket(const Trap& trap, auto... more) {
  const int family = trap.integer(0);
  if (family != AF_INET && family != AF_INET6 && family != AF_UNIX) {
    return refuse(trap, EAFNOSUPPORT, "of a family other than IPv4, IPv6 and Unix");
  }
  if ((trap.integer(1) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) {
    return refuse(trap, EPROTONOSUPPORT, "of a type other than SOCK_STREAM");
  }
  return ask(trap.number, family, trap.integer(1), more...);
}

// Servers set several options in a row on each connection. Once one has succeeded, the descriptor
// is known to be a socket, and the runner would have nothing else to say.
bool is_needless_option(const Trap& trap) {
  return channel->number == SYS_setsockopt && channel->result == 0 &&
         channel->words[0] == trap.integer(0) &&
         !option_takes_effect(trap.integer(1), trap.integer(2));
}

Answer socket_call(const Trap& trap) {
  const auto bytes = [&](std::size_t index) {
    return given(trap.pointer(index), static_cast<socklen_t>(trap.integer(index + 1)));
  };
  switch (trap.number) {
    case SYS_socket: return open_socket(trap);
    case SYS_socketpair: return open_socket(trap, returned(trap.pointer(3), 2 * sizeof(int)));
    case SYS_bind:
    case SYS_connect: return ask(trap.number, trap.integer(0), bytes(1));
    case SYS_listen:
    case SYS_shutdown: return ask(trap.number, trap.integer(0), trap.integer(1));
    case SYS_accept4: return ask_with_length(trap, SYS_accept4, 1, trap.integer(3));
    case SYS_getsockname:
    case SYS_getpeername: return ask_with_length(trap, trap.number, 1);
    case SYS_getsockopt:
      return ask_with_length(trap, SYS_getsockopt, 3, trap.integer(1), trap.integer(2));
    case SYS_setsockopt:
      if (is_needless_option(trap)) return 0;
      return ask(SYS_setsockopt, trap.integer(0), bytes(3), trap.integer(1), trap.integer(2));
    default: return std::nullopt;
  }
}

Answer other_call(const Trap& trap) {
  const int first = trap.integer(0);
  const int second = trap.integer(1);
  switch (trap.number) {
    case SYS_close: return ask(SYS_close, first);
    case SYS_pipe2: return ask(SYS_pipe2, returned(trap.pointer(0), 2 * sizeof(int)), second);
    case SYS_epoll_create1:
    case SYS_eventfd2:
    case SYS_timerfd_create:
    case SYS_fcntl: return ask(trap.number, first, second, trap.words[2]);
    case SYS_timerfd_gettime:
      return ask(trap.number, first, returned(trap.pointer(1), sizeof(itimerspec)));
    case SYS_timerfd_settime:
      return ask(trap.number, first, second, given(trap.pointer(2), sizeof(itimerspec)),
                 returned(trap.pointer(3), sizeof(itimerspec)));
    case SYS_ioctl: {
      const bool has_number = second == FIONBIO || second == FIONREAD;
      return ask(SYS_ioctl, first, second,
                 updated(has_number ? trap.pointer(2) : nullptr, sizeof(int)));
    }
    default: return std::nullopt;
  }
}

}  // namespace

Answer descriptor_call(const Trap& trap) {
  for (const auto part : {transfer_call, wait_call, socket_call, other_call}) {
    if (const Answer result = part(trap)) return result;
  }
  return std::nullopt;
}

}  // namespace ae::sim::libc
