#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/event_loop.hpp"
#include "ae/system.hpp"

namespace ae {

inline constexpr std::errc would_block = std::errc::resource_unavailable_try_again;  // EAGAIN

// All that a server needs from outside: a loop, and the calls of ae/system.hpp that do not block.
// A class that takes an `Environment&` runs unchanged in a RealEnvironment and in a simulation, at
// the price of one virtual call for each system call.
//
// Whoever makes the environment runs its loop. A program only registers handlers, and may stop it.
class Environment {
  class ForwardingPoller {
   public:
    static constexpr const char* name = "environment";

    explicit ForwardingPoller(Environment& owner) : owner_(&owner) {}
    Result<> change(int fd, Mask before, Mask after) { return owner_->change(fd, before, after); }
    Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
      return owner_->poll(timeout, batch);
    }

   private:
    Environment* owner_;
  };

  class ForwardingClock {
   public:
    static constexpr bool is_steady = true;

    explicit ForwardingClock(Environment& owner) : owner_(&owner) {}
    Instant now() { return owner_->monotonic_time(); }

   private:
    Environment* owner_;
  };

 public:
  using Loop = EventLoop<ForwardingPoller, ForwardingClock>;

  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  virtual Loop& loop() = 0;
  [[nodiscard]] virtual const char* poller_name() const = 0;

  // From now on the signal runs `hook` from the loop, like any handler, and in place of any earlier
  // hook for that signal.
  virtual Result<> on_signal(int number, Hook hook) = 0;

  virtual Instant monotonic_time() = 0;
  virtual Instant wall_time() = 0;

  virtual Result<FdPair> pipe() = 0;
  virtual Result<FdPair> socket_pair() = 0;
  virtual Result<int> listen(Endpoint endpoint, int backlog) = 0;
  virtual Result<int> accept(int listener) = 0;
  virtual Result<int> connect(Endpoint endpoint) = 0;
  virtual Result<std::uint16_t> local_port(int fd) = 0;
  virtual Result<Endpoint> peer(int fd) = 0;
  virtual Result<> take_error(int fd) = 0;
  virtual Result<> set_no_delay(int fd) = 0;
  virtual Result<std::size_t> read(int fd, std::span<char> buffer) = 0;
  virtual Result<std::size_t> write(int fd, std::string_view bytes) = 0;
  virtual Result<std::size_t> receive(int fd, std::span<char> buffer) = 0;
  virtual Result<std::size_t> send(int fd, std::string_view bytes) = 0;
  virtual Result<> shutdown(int fd, Shutdown how) = 0;
  virtual Result<> close(int fd) = 0;

  virtual Result<int> open(const std::string& path, OpenMode mode) = 0;
  virtual Result<> sync(int fd) = 0;
  virtual Result<> truncate(int fd, std::uint64_t size) = 0;
  virtual Result<> lock(int fd) = 0;
  virtual Result<> sync_directory(const std::string& path) = 0;
  virtual Result<> rename(const std::string& from, const std::string& to) = 0;
  virtual Result<> unlink(const std::string& path) = 0;
  virtual Result<FileStatus> file_status(int fd) = 0;
  virtual Result<FileStatus> path_status(const std::string& path) = 0;
  virtual Result<std::string> real_path(const std::string& path) = 0;
  virtual Result<> copy_access(int from, int to) = 0;

 protected:
  // The loop's table grows with the descriptors in use, so there is no reason to bound them.
  static constexpr int any_descriptor = std::numeric_limits<int>::max();

 private:
  // The Poller concept.
  virtual Result<> change(int fd, Mask before, Mask after) = 0;
  virtual Result<> poll(Timeout timeout, std::vector<Ready>& batch) = 0;
};

static_assert(ClockSystem<Environment&> && StreamSystem<Environment&> && FileSystem<Environment&>);

}  // namespace ae
