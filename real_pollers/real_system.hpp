#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ae/system.hpp"

namespace ae {

// The operating system, behind the concepts of ae/system.hpp. It has no state.
class RealSystem {
 public:
  // ---- Clocks -----------------------------------------------------------------------------------

  static Instant monotonic_time() { return reading_of<std::chrono::steady_clock>(); }
  static Instant wall_time() { return reading_of<std::chrono::system_clock>(); }

  // ---- Readiness --------------------------------------------------------------------------------

  using PollFd = ::pollfd;
  using EpollEvent = ::epoll_event;

  static Result<int> poll(std::span<PollFd> fds, int milliseconds) {
    return number(::poll(fds.data(), static_cast<nfds_t>(fds.size()), milliseconds));
  }

  static Result<int> select(int count, FdSet& readable, FdSet& writable, Timeout timeout) {
    if (static_cast<std::size_t>(count) > readable.size()) return std::errc::invalid_argument;
    const std::array sets{&readable, &writable};
    std::array<fd_set, 2> native{};
    const auto each_bit = [&](auto action) {
      for (int fd = 0; fd < count; ++fd) {
        action(fd, (*sets[0])[static_cast<std::size_t>(fd)], native[0]);
        action(fd, (*sets[1])[static_cast<std::size_t>(fd)], native[1]);
      }
    };
    each_bit([](int fd, bool wanted, fd_set& set) {
      if (wanted) FD_SET(fd, &set);
    });
    timeval wait{};
    if (timeout) {
      wait.tv_sec = static_cast<time_t>(timeout->count() / std::micro::den);
      wait.tv_usec = static_cast<suseconds_t>(timeout->count() % std::micro::den);
    }
    const auto ready = number(
        ::select(count, &native.front(), &native.back(), nullptr, timeout ? &wait : nullptr));
    if (ready) each_bit([](int fd, auto bit, fd_set& set) { bit = FD_ISSET(fd, &set) != 0; });
    return ready;
  }

  static Result<int> epoll_create() { return number(::epoll_create1(EPOLL_CLOEXEC)); }

  static Result<> epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
    EpollEvent event{.events = bits(events), .data = {.u64 = data}};
    return status(::epoll_ctl(epoll, static_cast<int>(op), fd, &event));
  }

  static Result<int> epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds) {
    return number(::epoll_wait(epoll, ready.data(), static_cast<int>(ready.size()), milliseconds));
  }

  // ---- Pipes and sockets ------------------------------------------------------------------------

  static Result<FdPair> pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return last_error();
    return FdPair{ends[0], ends[1]};
  }

  static Result<FdPair> socket_pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, stream_type, 0, ends.data()) != 0) return last_error();
    return FdPair{ends[0], ends[1]};
  }

  static Result<int> listen(Endpoint endpoint, int backlog) {
    return tcp_socket(endpoint, [backlog](int fd, const sockaddr* address, socklen_t length) {
      return enable(fd, SOL_SOCKET, SO_REUSEADDR) && ::bind(fd, address, length) == 0 &&
             ::listen(fd, backlog) == 0;
    });
  }

  static Result<int> connect(Endpoint endpoint) {
    return tcp_socket(endpoint, [](int fd, const sockaddr* address, socklen_t length) {
      return ::connect(fd, address, length) == 0 || errno == EINPROGRESS;
    });
  }

  static Result<int> accept(int listener) {
    return number(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  }

  static Result<std::uint16_t> local_port(int fd) {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    if (::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &length) != 0) return last_error();
    return ntohs(address.sin_port);
  }

  static Result<> take_error(int fd) {
    int pending = 0;
    socklen_t length = sizeof pending;
    if (::getsockopt(fd, SOL_SOCKET, SO_ERROR, &pending, &length) != 0) return last_error();
    return std::errc{pending};
  }

  static Result<> set_no_delay(int fd) { return enable(fd, IPPROTO_TCP, TCP_NODELAY); }

  static Result<std::size_t> read(int fd, std::span<char> buffer) {
    return size(::read(fd, buffer.data(), buffer.size()));
  }
  static Result<std::size_t> write(int fd, std::string_view bytes) {
    return size(::write(fd, bytes.data(), bytes.size()));
  }
  static Result<std::size_t> receive(int fd, std::span<char> buffer) {
    return size(::recv(fd, buffer.data(), buffer.size(), 0));
  }
  static Result<std::size_t> send(int fd, std::string_view bytes) {
    return size(::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }

  static Result<> shutdown(int fd, Shutdown how) {
    return status(::shutdown(fd, static_cast<int>(how)));
  }
  static Result<> close(int fd) { return status(::close(fd)); }

  // ---- Files ------------------------------------------------------------------------------------

  static Result<int> open(const std::string& path, OpenMode mode) {
    const int access = mode == OpenMode::read ? O_RDONLY : O_RDWR | O_APPEND | O_CREAT;
    return number(::open(path.c_str(), access | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }
  static Result<> sync(int fd) { return status(::fdatasync(fd)); }
  static Result<> truncate(int fd, std::uint64_t size) {
    return status(::ftruncate(fd, static_cast<off_t>(size)));
  }

 private:
  static constexpr int stream_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

  static std::errc last_error() { return std::errc{errno}; }
  static Result<> status(int result) { return result < 0 ? last_error() : std::errc{}; }
  static Result<int> number(int result) {
    if (result < 0) return last_error();
    return result;
  }
  static Result<std::size_t> size(ssize_t result) {
    if (result < 0) return last_error();
    return static_cast<std::size_t>(result);
  }

  template <class StandardClock>
  static Instant reading_of() {
    return Instant{std::chrono::duration_cast<Duration>(StandardClock::now().time_since_epoch())};
  }

  static Result<> enable(int fd, int level, int option) {
    const int on = 1;
    return status(::setsockopt(fd, level, option, &on, sizeof on));
  }

  template <class SetUp>
  static Result<int> tcp_socket(Endpoint endpoint, SetUp set_up) {
    const auto fd = number(::socket(AF_INET, stream_type, 0));
    if (!fd) return fd;
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(endpoint.port);
    address.sin_addr.s_addr = htonl(endpoint.address);
    if (set_up(*fd, reinterpret_cast<const sockaddr*>(&address), sizeof address)) return fd;
    const std::errc cause = last_error();
    ::close(*fd);
    return cause;
  }
};

static_assert(System<RealSystem>);
static_assert(bits(Events::in) == POLLIN && bits(Events::out) == POLLOUT &&
              bits(Events::error) == POLLERR && bits(Events::hang_up) == POLLHUP &&
              bits(Events::invalid) == POLLNVAL && FdSet{}.size() <= FD_SETSIZE);

inline RealSystem real_system;

}  // namespace ae
