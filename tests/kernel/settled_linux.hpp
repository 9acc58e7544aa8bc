#pragma once

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <set>
#include <thread>

#include "real_pollers/real_system.hpp"
#include "tests/kernel/tcp_status.hpp"

namespace ae {

// Linux with time taken out of its TCP, so that the outcome of a call follows from the calls before
// it, however long they took. Pipes and local sockets are that way already, and are left alone.
class SettledLinux : public RealSystem {
 public:
  // A processor finishes the packets that it has put off before it starts a socket call, but
  // another would not wait for them.
  static void stay_on_this_processor() {
    cpu_set_t here{};
    const int current = posix::number(::sched_getcpu()).or_throw("sched_getcpu");
    CPU_SET(static_cast<std::size_t>(current), &here);
    posix::status(::sched_setaffinity(0, sizeof here, &here)).or_throw("sched_setaffinity");
  }

  SettledLinux() = default;
  SettledLinux(const SettledLinux&) = delete;
  SettledLinux& operator=(const SettledLinux&) = delete;

  // Whoever closes them now leaves no port in TIME_WAIT.
  ~SettledLinux() {
    for (const int fd : connections_) set(fd, SOL_SOCKET, SO_LINGER, linger{1, 0});
  }

  static Result<int> listen(Endpoint endpoint, int backlog) {
    const auto fd = RealSystem::listen(endpoint, backlog);
    if (fd) configure(*fd);  // for those that it accepts
    return fd;
  }

  Result<int> connect(Endpoint endpoint) {
    return track(tcp_socket(endpoint, [](int fd, const sockaddr* address, socklen_t length) {
      configure(fd);
      return ::connect(fd, address, length) == 0 || errno == EINPROGRESS;
    }));
  }

  Result<int> accept(int listener) { return track(RealSystem::accept(listener)); }

  static Result<int> event_counter(unsigned initial, bool is_semaphore) {
    return posix::number(::eventfd(initial, EFD_NONBLOCK | (is_semaphore ? EFD_SEMAPHORE : 0)));
  }

  static Result<int> unread_bytes(int fd) {
    int count = 0;
    return posix::number(::ioctl(fd, FIONREAD, &count) < 0 ? -1 : count);
  }

  // Fits the window exactly. Otherwise the last of it would be left for a timer to fill.
  Result<std::size_t> write(int fd, std::string_view bytes) const {
    const std::size_t window = connections_.contains(fd) ? tcp_status(fd).window_bytes : 0;
    return RealSystem::write(fd, window > 0 ? bytes.substr(0, window) : bytes);
  }

  Result<> close(int fd) {
    connections_.erase(fd);
    held_full_.erase(fd);
    return RealSystem::close(fd);
  }

  // Returns once all that was sent has been acknowledged. A connection that is not yet accepted
  // cannot be asked to hurry, and takes its 40 ms.
  void settle() {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds{1})) {
      for (const int fd : connections_) set(fd, IPPROTO_TCP, TCP_QUICKACK, 1);
      if (std::ranges::none_of(connections_, awaits_acknowledgement)) break;
    }
    std::erase_if(held_full_, [](int fd) {
      const bool emptied = is_writable(fd);
      if (emptied) set(fd, SOL_SOCKET, SO_SNDBUF, send_buffer);
      return emptied;
    });
  }

  // A full connection can gain a little room with nobody reading, when a probe finds the window
  // ajar. With its limit lowered it stays full until it is read.
  void hold_full(int fd) {
    if (!connections_.contains(fd) || is_writable(fd)) return;
    set(fd, SOL_SOCKET, SO_SNDBUF, receive_buffer);
    held_full_.insert(fd);
  }

 private:
  // The receiver holds under a third of what the sender does, too little to make it writable.
  static constexpr int send_buffer = 212'992;  // the least that net.core.wmem_max defaults to
  static constexpr int receive_buffer = 65'536;

  static void set(int fd, int level, int option, const auto& value) {
    posix::status(::setsockopt(fd, level, option, &value, sizeof value)).or_throw("setsockopt");
  }

  static bool awaits_acknowledgement(int fd) {
    const TcpStatus status = tcp_status(fd);
    return status.state != TCP_CLOSE && status.unacknowledged_segments > 0;
  }

  static bool is_writable(int fd) {
    pollfd entry{.fd = fd, .events = POLLOUT, .revents = 0};
    return poll({&entry, 1}, 0).or_throw("poll") > 0;
  }

  static void configure(int fd) {
    set(fd, SOL_SOCKET, SO_SNDBUF, send_buffer);
    set(fd, SOL_SOCKET, SO_RCVBUF, receive_buffer);
    set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set(fd, IPPROTO_TCP, TCP_CONGESTION, "reno");  // which does not pace by a timer
  }

  Result<int> track(Result<int> fd) {
    if (fd) connections_.insert(*fd);
    return fd;
  }

  std::set<int> connections_;
  std::set<int> held_full_;
};

}  // namespace ae
