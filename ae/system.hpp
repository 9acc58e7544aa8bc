#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "ae/flags.hpp"
#include "ae/result.hpp"
#include "ae/time.hpp"

// The one seam between programs and a kernel. RealSystem and sim::Kernel both stand behind it, so
// pollers and servers are written once. Calls mean what their man pages say. Every descriptor is
// created non-blocking and close-on-exec.
namespace ae {

// The bits of poll(2) and epoll(7), with Linux's values. The first five are the same on every Unix.
enum class Events : std::uint32_t {
  none = 0,
  in = 0x1,
  out = 0x4,
  error = 0x8,
  hang_up = 0x10,
  invalid = 0x20,
  peer_shut_down = 0x2000,
  one_shot = 1U << 30U,
  edge_triggered = 1U << 31U,
};
template <>
inline constexpr bool is_bit_set<Events> = true;

constexpr Events events_for(Mask interest) {
  return when(has(interest, Mask::readable), Events::in) |
         when(has(interest, Mask::writable), Events::out);
}

// An error or a hang-up goes to both directions: either handler's next call will discover it.
constexpr Mask mask_for(Events events) {
  constexpr Events trouble = Events::error | Events::hang_up;
  return when(has(events, Events::in | trouble), Mask::readable) |
         when(has(events, Events::out | trouble), Mask::writable);
}

// For the calls that take a struct of seconds: some systems refuse a very long wait with EINVAL.
constexpr Timeout clamped(Timeout timeout) {
  return timeout > longest_wait ? Timeout{longest_wait} : timeout;
}

enum class EpollOp : std::uint8_t { add = 1, remove = 2, modify = 3 };
enum class KqueueOp : std::uint8_t { add, remove };
enum class Filter : std::uint8_t { read, write };
enum class Shutdown : std::uint8_t { read = 0, write = 1, both = 2 };
enum class OpenMode : std::uint8_t { read, append };  // append also creates, and may read

using FdSet = std::bitset<1024>;  // FD_SETSIZE

// A set as the standard libraries and the kernels lay it out: lowest descriptors first.
using FdWords = std::array<unsigned long, sizeof(FdSet) / sizeof(unsigned long)>;
constexpr FdWords words_of(const FdSet& set) { return std::bit_cast<FdWords>(set); }
static_assert(words_of(FdSet{0b110}).front() == 0b110);

struct FdPair {
  int first;   // of a pipe, the reading end
  int second;  // of a pipe, the writing end
};

struct FileStatus {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool is_same_file(const FileStatus& other) const {
    return device == other.device && inode == other.inode;
  }
};

// IPv4, in host byte order.
struct Endpoint {
  static constexpr std::uint32_t loopback = 0x7f000001;

  std::uint16_t port = 0;
  std::uint32_t address = loopback;
};

template <class S>
concept ClockSystem = requires(S system) {
  { system.monotonic_time() } -> std::same_as<Instant>;
  { system.wall_time() } -> std::same_as<Instant>;  // since 1970
};

// S::PollFd has the members of struct pollfd.
template <class S>
concept PollSystem = requires(S system, std::span<typename S::PollFd> fds, int milliseconds) {
  { system.poll(fds, milliseconds) } -> std::same_as<Result<int>>;
};

template <class S>
concept SelectSystem = requires(S system, int count, FdSet& set, Timeout timeout) {
  { system.select(count, set, set, timeout) } -> std::same_as<Result<int>>;
};

// S::EpollEvent has the members of struct epoll_event.
template <class S>
concept EpollSystem = requires(S system, int fd, Events events, std::uint64_t data,
                               std::span<typename S::EpollEvent> ready, int milliseconds) {
  { system.epoll_create() } -> std::same_as<Result<int>>;
  { system.epoll_ctl(fd, EpollOp::add, fd, events, data) } -> std::same_as<Result<>>;
  { system.epoll_wait(fd, ready, milliseconds) } -> std::same_as<Result<int>>;
};

// The two halves of kevent(2). S::Kevent has the `ident` of struct kevent; the numbers of the
// filters differ between systems.
template <class S>
concept KqueueSystem =
    requires(S system, int fd, std::span<typename S::Kevent> ready, Timeout timeout) {
      { system.kqueue() } -> std::same_as<Result<int>>;
      { system.kevent_change(fd, KqueueOp::add, fd, Filter::read) } -> std::same_as<Result<>>;
      { system.kevent_wait(fd, ready, timeout) } -> std::same_as<Result<int>>;
      { S::filter_of(ready.front()) } -> std::same_as<Filter>;
    };

// Solaris's event ports, for descriptors alone. S::PortEvent has the members of port_event_t.
// port_getn waits for one event and returns how many it took, so a timeout is 0 and not ETIME.
template <class S>
concept EventPortSystem = requires(S system, int fd, Events events,
                                   std::span<typename S::PortEvent> ready, Timeout timeout) {
  { system.port_create() } -> std::same_as<Result<int>>;
  { system.port_associate(fd, fd, events) } -> std::same_as<Result<>>;
  { system.port_dissociate(fd, fd) } -> std::same_as<Result<>>;
  { system.port_getn(fd, ready, timeout) } -> std::same_as<Result<int>>;
};

template <class S>
concept StreamSystem =
    requires(S system, int fd, std::span<char> buffer, std::string_view bytes, Endpoint endpoint) {
      { system.pipe() } -> std::same_as<Result<FdPair>>;
      { system.socket_pair() } -> std::same_as<Result<FdPair>>;
      { system.listen(endpoint, int{}) } -> std::same_as<Result<int>>;  // port 0: any free one
      { system.local_port(fd) } -> std::same_as<Result<std::uint16_t>>;
      { system.peer(fd) } -> std::same_as<Result<Endpoint>>;  // getpeername
      { system.accept(fd) } -> std::same_as<Result<int>>;
      { system.connect(endpoint) } -> std::same_as<Result<int>>;  // settled once writable
      { system.take_error(fd) } -> std::same_as<Result<>>;        // SO_ERROR
      { system.set_no_delay(fd) } -> std::same_as<Result<>>;
      { system.read(fd, buffer) } -> std::same_as<Result<std::size_t>>;
      { system.write(fd, bytes) } -> std::same_as<Result<std::size_t>>;
      { system.receive(fd, buffer) } -> std::same_as<Result<std::size_t>>;  // sockets only
      { system.send(fd, bytes) } -> std::same_as<Result<std::size_t>>;      // and no SIGPIPE
      { system.shutdown(fd, Shutdown::write) } -> std::same_as<Result<>>;
      { system.close(fd) } -> std::same_as<Result<>>;
    };

// Files are read and written with `read` and `write`.
//
// lock(fd)              flock(2), exclusive and until `fd` closes. EAGAIN if another holds it.
// sync_directory(path)  Makes the names in the directory `path` survive a crash. Without it a new
//                       file may be lost whole, however often it was synced itself, and a rename or
//                       a removal may be undone.
// file_status(fd)       fstat(2). path_status is stat(2).
// real_path(path)       A name of the file that leads through no symbolic link.
// copy_access(from, to) Gives one file the permissions of another and, if it may, the owners.
template <class S>
concept FileSystem = requires(S system, int fd, const std::string& path, std::uint64_t size) {
  { system.open(path, OpenMode::append) } -> std::same_as<Result<int>>;
  { system.sync(fd) } -> std::same_as<Result<>>;
  { system.truncate(fd, size) } -> std::same_as<Result<>>;
  { system.lock(fd) } -> std::same_as<Result<>>;
  { system.sync_directory(path) } -> std::same_as<Result<>>;
  { system.rename(path, path) } -> std::same_as<Result<>>;
  { system.unlink(path) } -> std::same_as<Result<>>;
  { system.file_status(fd) } -> std::same_as<Result<FileStatus>>;
  { system.path_status(path) } -> std::same_as<Result<FileStatus>>;
  { system.real_path(path) } -> std::same_as<Result<std::string>>;
  { system.copy_access(fd, fd) } -> std::same_as<Result<>>;
};

// What every platform has. The calls of epoll and its kin are separate concepts.
template <class S>
concept System =
    ClockSystem<S> && PollSystem<S> && SelectSystem<S> && StreamSystem<S> && FileSystem<S>;

// Owns a descriptor.
template <class S>
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(S& system, int fd) : system_(&system), fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept
      : system_(std::exchange(other.system_, nullptr)), fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(system_, other.system_);
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (system_ != nullptr) static_cast<void>(system_->close(fd_));
  }

  [[nodiscard]] int get() const { return fd_; }

 private:
  S* system_ = nullptr;
  int fd_ = -1;
};

}  // namespace ae
