#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include "ae/system.hpp"
#include "sim_poller/kernel/address.hpp"

// What a simulated descriptor can refer to. Plain data: the rules are the kernel's.
namespace ae::sim {

inline constexpr auto would_block = std::errc::resource_unavailable_try_again;

// A file outlives its descriptor number, and has none while it waits to be accepted.
enum class FileId : std::int32_t { none = -1 };

class ByteQueue {
 public:
  [[nodiscard]] std::size_t size() const { return bytes_.size() - head_; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  void push(std::string_view bytes) { bytes_.append(bytes); }

  std::size_t pop(std::span<char> buffer) {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size(), head_);
    head_ += count;
    if (head_ >= size()) bytes_.erase(0, std::exchange(head_, 0));
    return count;
  }

 private:
  std::string bytes_;
  std::size_t head_ = 0;
};

// One end of a pipe or of a connection.
struct Stream {
  enum class Kind : std::uint8_t { pipe_reader, pipe_writer, local_socket, tcp_socket };
  enum class Phase : std::uint8_t { settled, on_its_way, kept_out };  // of a connect

  [[nodiscard]] bool is_socket() const {
    return kind == Kind::local_socket || kind == Kind::tcp_socket;
  }

  Kind kind;
  std::size_t capacity = 0;    // of its inbox
  FileId peer = FileId::none;  // none once the other end has closed
  Phase phase = Phase::settled;
  ByteQueue inbox{};
  std::vector<std::size_t> unread_writes{};  // of a local socket: what is left of each, in order
  bool read_shut = false;                    // an empty inbox is the end of the stream
  bool write_shut = false;
  std::size_t left_unread = 0;  // of a pipe, by a reader that has closed
  bool no_delay = false;
  bool fin_received = false;  // of TCP, where `read_shut` may also be this end's own doing
  bool was_reset = false;
  std::errc pending_error{};  // reported once
  Address address{};
  Address peer_address{};
};

// A socket that is not connected: it listens, or may yet listen or connect.
struct Listener {
  Address address;
  bool is_bound = false;
  bool listens = false;
  bool ipv6_only = false;
  std::size_t backlog = 0;
  std::vector<FileId> waiting{};
};

// An epoll set, a kqueue or an event port.
struct Queue {
  enum class Kind : std::uint8_t { epoll, kqueue, event_port };

  struct Member {
    FileId file;
    Filter filter = Filter::read;  // only a kqueue holds a file twice

    bool operator==(const Member&) const = default;
  };

  Kind kind;
  // Those that may be ready, oldest first. As in the real kernels, a wait looks at these alone.
  std::vector<Member> candidates{};
};

enum class Inode : std::uint64_t { none = 0 };

// An eventfd.
struct Counter {
  std::uint64_t value;
  bool is_semaphore;
};

enum class ClockKind : std::uint8_t { monotonic, wall };

// A timerfd.
struct Timer {
  ClockKind clock;
  std::optional<Instant> expiry{};  // the first that has not been read, by the monotonic clock
  Duration interval{};
};

struct DiskFile {
  std::string path;  // when it was opened
  OpenMode mode;
  Inode inode = Inode::none;
  std::size_t offset = 0;
  bool holds_lock = false;
};

// A file's membership of one queue.
struct Interest {
  FileId queue;
  Filter filter;
  Events events;
  std::uint64_t data;
  bool queued = false;
  bool spent = false;            // a one-shot interest that has fired
  Events posted = Events::none;  // of an event port: the mask of the event that waits in it
};

struct File {
  std::variant<std::monostate, Stream, Listener, Queue, Counter, Timer, DiskFile> object;
  std::vector<Interest> interests{};
  bool close_on_exec = true;
  bool non_blocking = true;
  std::optional<Instant> alarm{};  // when the kernel has next to attend to it
};

// A file's contents on the simulated disk.
struct Contents {
  std::string bytes;
  std::size_t synced = 0;     // what a crash is sure to leave
  bool name_synced = true;    // false from its creation until its directory is synced
  Inode inode = Inode::none;  // given when it is first needed
};

}  // namespace ae::sim
