// A spawned program's sockets, with their C addresses and options.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "sim_poller/spawn/spawned.hpp"

namespace ae::sim {
namespace {

template <class T>
std::string_view bytes_of(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

Result<Address> address_in(GuestCall& call, std::size_t index) {
  const auto* const family = call.object<sa_family_t>(index);
  if (family == nullptr) return std::errc::invalid_argument;
  if (*family == AF_UNIX) {
    // A name that begins with a zero is abstract, and all of its bytes count.
    const std::string_view path = call.text(index).substr(offsetof(sockaddr_un, sun_path));
    return Address::local(
        std::string{path.starts_with('\0') ? path : path.substr(0, path.find('\0'))});
  }
  if (const auto* ipv4 = call.object<sockaddr_in>(index); ipv4 != nullptr && *family == AF_INET) {
    return Address{Family::ipv4, std::string{bytes_of(ipv4->sin_addr)}, ntohs(ipv4->sin_port)};
  }
  if (const auto* ipv6 = call.object<sockaddr_in6>(index); ipv6 != nullptr && *family == AF_INET6) {
    return Address{Family::ipv6, std::string{bytes_of(ipv6->sin6_addr)}, ntohs(ipv6->sin6_port)};
  }
  return std::errc::address_family_not_supported;
}

std::string c_form_of(const Address& address) {
  if (address.family == Family::ipv4) {
    sockaddr_in ipv4{AF_INET, htons(address.port), {}, {}};
    address.host.copy(reinterpret_cast<char*>(&ipv4.sin_addr), sizeof ipv4.sin_addr);
    return std::string{bytes_of(ipv4)};
  }
  if (address.family == Family::ipv6) {
    sockaddr_in6 ipv6{AF_INET6, htons(address.port), 0, {}, 0};
    address.host.copy(reinterpret_cast<char*>(&ipv6.sin6_addr), sizeof ipv6.sin6_addr);
    return std::string{bytes_of(ipv6)};
  }
  const bool is_path = !address.host.empty() && address.host.front() != '\0';
  return std::string{bytes_of(sa_family_t{AF_UNIX})} + address.host +
         std::string(is_path ? 1 : 0, '\0');
}

// Argument 1 takes as much as fits, and argument 2 the whole length.
void give_back(GuestCall& call, std::string_view bytes) {
  call.returns(1, bytes.copy(call.buffer(1).data(), call.buffer(1).size()));
  if (auto* const length = call.object<socklen_t>(2))
    *length = static_cast<socklen_t>(bytes.size());
}

Result<> give_back(GuestCall& call, const Result<Address>& address) {
  if (address) give_back(call, c_form_of(*address));
  return address.error();
}

}  // namespace

Spawned::Answer Spawned::socket_call(GuestCall& call) {
  const int fd = call.integer(0);
  const auto with_socket = [&](const auto& action) {
    const auto socket = kernel_fd(fd);
    return in_linux_form(socket ? Result<>{action(*socket)} : socket.error());
  };
  const auto with_address = [&](const auto& action) {
    const auto address = address_in(call, 1);
    return with_socket(
        [&](int socket) { return address ? action(socket, *address) : address.error(); });
  };
  Kernel& kernel = stage_.kernel;
  switch (call.number()) {
    case SYS_socket: return in_linux_form(open_socket(call.integer(0), call.integer(1)));
    case SYS_bind:
      return with_address([&](int socket, const Address& address) {
        const Result<> bound = kernel.bind(socket, address);
        return bound ? bound : noted(bound, [&] { return "bind " + to_string(address); });
      });
    case SYS_connect:
      return with_address([&](int, const Address& target) { return connect_call(fd, target); });
    case SYS_listen: return with_socket([&](int) { return listen_call(fd, call.integer(1)); });
    case SYS_accept4: return in_linux_form(accept_call(call));
    case SYS_shutdown:
      if (call.value(1) < SHUT_RD || call.value(1) > SHUT_RDWR) return -EINVAL;
      return with_socket([&](int) { return shutdown(fd, static_cast<Shutdown>(call.value(1))); });
    case SYS_getsockname:
      return with_socket([&](int socket) { return give_back(call, kernel.local_address(socket)); });
    case SYS_getpeername:
      return with_socket([&](int socket) { return give_back(call, kernel.peer_address(socket)); });
    case SYS_setsockopt: return with_socket([&](int) { return set_option(call); });
    case SYS_getsockopt: return with_socket([&](int) { return get_option(call); });
    default: return std::nullopt;
  }
}

Result<int> Spawned::open_socket(int family, int flags) {
  if (const auto room = enter_to_open(1); !room) {
    return noted<int>(room.error(), [] { return "socket"; });
  }
  const Family kind = family == AF_INET    ? Family::ipv4
                      : family == AF_INET6 ? Family::ipv6
                                           : Family::local;
  const auto fd = kernel_calls().with_flags(stage_.kernel.socket(kind), flags);
  return fd ? install({Entry::Kind::plain, *fd}) : fd;
}

Result<> Spawned::listen_call(int fd, int backlog) {
  Entry& entry = *find(fd);
  if (const auto begun = stage_.kernel.start_listening(entry.kernel_fd, backlog); !begun)
    return begun;
  entry.kind = Entry::Kind::listener;
  const auto call = [&] {
    return "listen " + to_string(*stage_.kernel.local_address(entry.kernel_fd));
  };
  return noted<int>(fd, call).error();
}

Result<> Spawned::connect_call(int fd, const Address& target) {
  const auto entered = enter(fd);
  if (!entered) return entered.error();
  Entry& entry = **entered;
  if (entry.socket) {  // connecting again is one way to ask how it went
    const Result<> pending = entry.socket.take_error();
    return pending ? stage_.kernel.start_connecting(entry.kernel_fd, target, {}) : pending;
  }
  const auto socket =
      Socket::connect(stage_, actor_, Socket::Owner::process, entry.kernel_fd, target);
  const auto call = [&] { return "connect " + to_string(target); };
  if (!noted(socket ? Result<int>{fd} : socket.error(), call)) return socket.error();
  entry.socket = *socket;
  if (entry.no_delay) entry.socket.set_no_delay();
  if (target.family == Family::local) return {};
  const Result<> settled = await(fd, Events::out);
  if (settled.error() == would_block) return std::errc::operation_in_progress;
  return settled ? take_error(fd) : settled;
}

Result<int> Spawned::accept_call(GuestCall& call) {
  const int listener = call.integer(0);
  Result<int> fd = accept(listener);
  while (fd.error() == would_block) {
    if (const auto woken = await(listener, Events::in); !woken) return woken.error();
    fd = accept(listener);
  }
  if (!fd) return fd;
  const int accepted = *kernel_calls().with_flags(find(*fd)->kernel_fd, call.integer(3));
  static_cast<void>(give_back(call, stage_.kernel.peer_address(accepted, Ended::allowed)));
  return fd;
}

Result<> Spawned::set_option(GuestCall& call) {
  const int fd = call.integer(0);
  Entry& entry = *find(fd);
  if (const auto socket = stage_.kernel.local_address(entry.kernel_fd); !socket)
    return socket.error();
  if (!libc::option_takes_effect(call.integer(2), call.integer(3))) return {};
  const auto is = [&](int level, int name) {
    return call.value(2) == level && call.value(3) == name;
  };
  const int* const number = call.object<int>(1);
  const bool on = number != nullptr && *number != 0;
  if (is(IPPROTO_TCP, TCP_NODELAY) && on) return set_no_delay(fd);
  if (is(IPPROTO_IPV6, IPV6_V6ONLY)) return stage_.kernel.set_ipv6_only(entry.kernel_fd, on);
  if (const auto* lingering = call.object<linger>(1);
      lingering != nullptr && is(SOL_SOCKET, SO_LINGER)) {
    entry.resets_on_close = on && lingering->l_linger == 0;
  }
  if (const auto* time = call.object<timeval>(1)) {
    const Timeout timeout = timerisset(time) ? libc::timeout_of(time) : forever;
    if (is(SOL_SOCKET, SO_RCVTIMEO)) entry.read_timeout = timeout;
    if (is(SOL_SOCKET, SO_SNDTIMEO)) entry.write_timeout = timeout;
  }
  return {};
}

Result<> Spawned::get_option(GuestCall& call) {
  const int fd = call.integer(0);
  const Entry& entry = *find(fd);
  if (const auto socket = stage_.kernel.local_address(entry.kernel_fd); !socket)
    return socket.error();
  const auto is = [&](int level, int name) {
    return call.value(3) == level && call.value(4) == name;
  };
  int value = 0;
  if (is(SOL_SOCKET, SO_ERROR)) {
    value = static_cast<int>(take_error(fd).error());
  } else if (is(SOL_SOCKET, SO_TYPE)) {
    value = SOCK_STREAM;
  } else if (is(SOL_SOCKET, SO_SNDBUF) || is(SOL_SOCKET, SO_RCVBUF)) {
    value = pipe_bytes;
  } else if (is(IPPROTO_TCP, TCP_NODELAY)) {
    value = entry.no_delay ? 1 : 0;
  } else if (is(SOL_SOCKET, SO_ACCEPTCONN)) {
    value = entry.kind == Entry::Kind::listener ? 1 : 0;
  } else {
    note_refusal("getsockopt for option " + std::to_string(call.value(4)) + " at level " +
                 std::to_string(call.value(3)));
    return std::errc::no_protocol_option;
  }
  give_back(call, bytes_of(value));
  return {};
}

}  // namespace ae::sim
