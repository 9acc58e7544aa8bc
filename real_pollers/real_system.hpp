#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ae/system.hpp"
#include "real_pollers/native_queues.hpp"
#include "real_pollers/posix.hpp"

namespace ae {

// The operating system, behind the concepts of ae/system.hpp. It has no state.
class RealSystem : public posix::EpollCalls,
                   public posix::KqueueCalls,
                   public posix::EventPortCalls {
 public:
  // ---- Clocks -----------------------------------------------------------------------------------

  static Instant monotonic_time() { return reading_of<std::chrono::steady_clock>(); }
  static Instant wall_time() { return reading_of<std::chrono::system_clock>(); }

  // ---- Readiness --------------------------------------------------------------------------------

  using PollFd = ::pollfd;

  static Result<int> poll(std::span<PollFd> fds, int milliseconds) {
    return posix::number(::poll(fds.data(), static_cast<nfds_t>(fds.size()), milliseconds));
  }

  static Result<int> select(int count, FdSet& readable, FdSet& writable, Timeout timeout) {
    if (static_cast<std::size_t>(count) > readable.size()) return std::errc::invalid_argument;
    FdWords reading = words_of(readable);
    FdWords writing = words_of(writable);
    timeval wait{};
    if (timeout) {
      wait.tv_sec = static_cast<time_t>(timeout->count() / std::micro::den);
      wait.tv_usec = static_cast<suseconds_t>(timeout->count() % std::micro::den);
    }
    const auto ready = posix::number(
        ::select(count, native(reading), native(writing), nullptr, timeout ? &wait : nullptr));
    if (ready) {
      readable = std::bit_cast<FdSet>(reading);
      writable = std::bit_cast<FdSet>(writing);
    }
    return ready;
  }

  // ---- Pipes and sockets ------------------------------------------------------------------------

  static Result<FdPair> pipe() {
    std::array<int, 2> ends{};
    if (posix::open_pipe(ends.data()) != 0) return posix::last_error();
    return finished_pair(ends);
  }

  static Result<FdPair> socket_pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, posix::stream_type, 0, ends.data()) != 0) return posix::last_error();
    return finished_pair(ends);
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

  static Result<int> accept(int listener) { return posix::finished(posix::accept_next(listener)); }

  static Result<std::uint16_t> local_port(int fd) {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    if (::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &length) != 0)
      return posix::last_error();
    return ntohs(address.sin_port);
  }

  static Result<Endpoint> peer(int fd) {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    if (::getpeername(fd, reinterpret_cast<sockaddr*>(&address), &length) != 0) {
      return posix::last_error();
    }
    if (address.sin_family != AF_INET) return std::errc::address_family_not_supported;
    return Endpoint{ntohs(address.sin_port), ntohl(address.sin_addr.s_addr)};
  }

  static Result<> take_error(int fd) {
    int pending = 0;
    socklen_t length = sizeof pending;
    if (::getsockopt(fd, SOL_SOCKET, SO_ERROR, &pending, &length) != 0) return posix::last_error();
    return std::errc{pending};
  }

  static Result<> set_no_delay(int fd) { return enable(fd, IPPROTO_TCP, TCP_NODELAY); }

  static Result<std::size_t> read(int fd, std::span<char> buffer) {
    return posix::size(::read(fd, buffer.data(), buffer.size()));
  }
  static Result<std::size_t> write(int fd, std::string_view bytes) {
    return posix::size(::write(fd, bytes.data(), bytes.size()));
  }
  static Result<std::size_t> receive(int fd, std::span<char> buffer) {
    return posix::size(::recv(fd, buffer.data(), buffer.size(), 0));
  }
  static Result<std::size_t> send(int fd, std::string_view bytes) {
    return posix::size(::send(fd, bytes.data(), bytes.size(), posix::no_signal));
  }

  static Result<> shutdown(int fd, Shutdown how) {
    return posix::status(::shutdown(fd, static_cast<int>(how)));
  }
  static Result<> close(int fd) { return posix::status(::close(fd)); }

  // ---- Files ------------------------------------------------------------------------------------

  static Result<int> open(const std::string& path, OpenMode mode) {
    const int access = mode == OpenMode::read ? O_RDONLY : O_RDWR | O_APPEND | O_CREAT;
    return posix::number(::open(path.c_str(), access | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }
  static Result<> sync(int fd) { return posix::status(posix::sync_data(fd)); }
  static Result<> truncate(int fd, std::uint64_t size) {
    return posix::status(::ftruncate(fd, static_cast<off_t>(size)));
  }
  static Result<> lock(int fd) { return posix::status(::flock(fd, LOCK_EX | LOCK_NB)); }

  static Result<> sync_directory(const std::string& path) {
    const int fd = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return posix::last_error();
    if (posix::sync_names(fd) < 0) return posix::abandon(fd);
    return close(fd);
  }

  static Result<> rename(const std::string& from, const std::string& to) {
    return posix::status(std::rename(from.c_str(), to.c_str()));
  }
  static Result<> unlink(const std::string& path) { return posix::status(::unlink(path.c_str())); }

  static Result<FileStatus> file_status(int fd) {
    struct stat found{};
    if (::fstat(fd, &found) != 0) return posix::last_error();
    return status_of(found);
  }
  static Result<FileStatus> path_status(const std::string& path) {
    struct stat found{};
    if (::stat(path.c_str(), &found) != 0) return posix::last_error();
    return status_of(found);
  }

  static Result<std::string> real_path(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> found{::realpath(path.c_str(), nullptr),
                                                       std::free};
    if (!found) return posix::last_error();
    return std::string{found.get()};
  }

  static Result<> copy_access(int from, int to) {
    struct stat found{};
    if (::fstat(from, &found) != 0) return posix::last_error();
    // Only root may give a file away. What one group was allowed must not pass to another.
    const bool same_group = ::fchown(to, found.st_uid, found.st_gid) == 0 ||
                            ::fchown(to, static_cast<uid_t>(-1), found.st_gid) == 0;
    const mode_t copied = S_IRWXU | S_IRWXO | (same_group ? S_IRWXG : 0);
    return posix::status(::fchmod(to, found.st_mode & copied));
  }

 protected:
  template <class SetUp>
  static Result<int> tcp_socket(Endpoint endpoint, SetUp set_up) {
    const auto fd = posix::finished(::socket(AF_INET, posix::stream_type, 0));
    if (!fd) return fd;
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(endpoint.port);
    address.sin_addr.s_addr = htonl(endpoint.address);
    if (set_up(*fd, reinterpret_cast<const sockaddr*>(&address), sizeof address)) return fd;
    return posix::abandon(*fd);
  }

 private:
  // The kernel reads as many bits as it is told to, even where fd_set is smaller, as on NetBSD.
  static fd_set* native(FdWords& words) { return reinterpret_cast<fd_set*>(words.data()); }

  static Result<FdPair> finished_pair(std::array<int, 2> ends) {
    const auto first = posix::finished(ends[0]);
    const auto second = posix::finished(ends[1]);
    if (first && second) return FdPair{*first, *second};
    if (first || second) ::close(first ? *first : *second);
    return first ? second.error() : first.error();
  }

  static FileStatus status_of(const struct stat& found) {
    return {static_cast<std::uint64_t>(found.st_dev), static_cast<std::uint64_t>(found.st_ino),
            static_cast<std::uint64_t>(found.st_size)};
  }

  template <class StandardClock>
  static Instant reading_of() {
    return Instant{std::chrono::duration_cast<Duration>(StandardClock::now().time_since_epoch())};
  }

  static Result<> enable(int fd, int level, int option) {
    const int on = 1;
    return posix::status(::setsockopt(fd, level, option, &on, sizeof on));
  }
};

static_assert(System<RealSystem>);
static_assert(bits(Events::in) == POLLIN && bits(Events::out) == POLLOUT &&
              bits(Events::error) == POLLERR && bits(Events::hang_up) == POLLHUP &&
              bits(Events::invalid) == POLLNVAL);
// The size of the words of a set matters only where their bytes are reversed.
static_assert(std::endian::native == std::endian::little || NFDBITS == CHAR_BIT * sizeof(long));

inline RealSystem real_system;

}  // namespace ae
