#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ae/result.hpp"
#include "ae/system.hpp"
#include "ae/time.hpp"
#include "sim_poller/kernel/files.hpp"
#include "sim_poller/random.hpp"

namespace ae::sim {

// The timeout of poll or epoll_wait.
constexpr Timeout from_milliseconds(int milliseconds) {
  return milliseconds < 0 ? forever : Timeout{std::chrono::milliseconds{milliseconds}};
}

// What a wait reports instead of hanging when nothing can ever end it.
inline constexpr std::errc blocks_forever = std::errc::resource_deadlock_would_occur;

// The answer to a call that Linux would accept, but whose effect is not simulated.
inline constexpr std::errc not_modelled = std::errc::not_supported;

enum class WaitEnd : std::uint8_t {
  ready,
  ready_with_more,  // the caller's array could not hold all that is ready
  timed_out,
  interrupted,
  forever,
  failed,
};

// Whose kqueue to imitate. They differ over a new write filter for a pipe whose reader has gone.
enum class KqueueOf : std::uint8_t {
  macos,    // accepts it
  freebsd,  // EPIPE, as on DragonFly
  netbsd,   // EBADF
};

// The calls that a supervisor may refuse.
enum class Call : std::uint8_t { create_poller, change_interest, wait };

// Watches a kernel from outside, and injects its faults.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // An error makes the call fail with no effect.
  virtual Result<> admit(Call /*call*/) { return {}; }
  virtual void wait_began(Timeout /*timeout*/) {}
  virtual void wait_ended(WaitEnd /*end*/) {}
};

// The two halves of struct itimerspec. A `delay` of zero means that the timer is disarmed.
struct TimerSetting {
  Duration delay{};
  Duration interval{};
};

// How a connect reaches its listener.
struct Approach {
  Duration delay{};
  bool ignores_backlog = false;
};

// getpeername refuses a connection that has ended, but accept still gives its address.
enum class Ended : std::uint8_t { refused, allowed };

inline constexpr std::size_t pipe_bytes = 65'536;  // what Linux's pipes hold

struct Options {
  std::uint64_t seed = 0;                 // chooses the order of each batch
  int first_descriptor = 3;               // numbers below it are given out only by `renumber`
  int descriptor_limit = 1 << 20;         // Linux's fs.nr_open
  std::size_t buffer_bytes = pipe_bytes;  // of each pipe and each direction of a socket
  Instant monotonic_start{std::chrono::hours{1}};
  Instant wall_start{std::chrono::seconds{1'700'000'000}};
};

// A deterministic kernel, as a plain value: a System whose every result follows from its options
// and the calls made. Reading a clock takes no time; a wait jumps to the next thing that happens.
class Kernel {
 public:
  struct PollFd {
    int fd;
    short events;
    short revents;
  };

  struct EpollEvent {
    std::uint32_t events;
    struct {
      std::uint64_t u64;
    } data;
  };

  struct Kevent {
    std::uintptr_t ident;
    Filter filter;
  };

  struct PortEvent {
    int portev_events;
    std::uintptr_t portev_object;
  };

  explicit Kernel(Options options = {});

  // Throws std::logic_error if the kernel's tables contradict each other (invariants.cpp). A build
  // with assertions calls it as it goes.
  void check_invariants() const;

  // ---- Time (kernel.cpp) ------------------------------------------------------------------------

  [[nodiscard]] Instant monotonic_time() const { return now_; }
  [[nodiscard]] Instant wall_time() const { return now_ + wall_offset_; }

  // Lets time pass, running whatever is scheduled meanwhile.
  void sleep(Duration duration);
  void step_wall_clock(Duration step) { wall_offset_ += step; }
  void schedule(Duration delay, std::function<void(Kernel&)> event);

  // A signal: the wait in progress, or else the next one that would block, fails with EINTR.
  void interrupt() { signal_pending_ = true; }

  void supervise(Supervisor* supervisor) { supervisor_ = supervisor; }
  Result<> admit(Call call);
  Random& random() { return random_; }

  // What every readiness call is made of. Tries `collect` now and after each scheduled event, until
  // it finds something, fails, or the timeout passes.
  struct Collected {
    int count = 0;
    bool more = false;
  };
  Result<int> wait(Timeout timeout, const std::function<Result<Collected>()>& collect);

  // ---- Descriptors (kernel.cpp) -----------------------------------------------------------------

  Result<> close(int fd);
  Result<> renumber(int fd, int free_number);  // dup2, then close
  Result<> set_close_on_exec(int fd, bool close_on_exec);
  Result<bool> close_on_exec(int fd);
  Result<> set_non_blocking(int fd, bool non_blocking);  // only recorded: the libc layer waits
  Result<bool> non_blocking(int fd);
  [[nodiscard]] bool is_open(int fd) const { return id_of(fd) != FileId::none; }
  [[nodiscard]] std::vector<int> open_descriptors() const;

  // ---- Pipes and sockets (streams.cpp) ----------------------------------------------------------

  Result<FdPair> pipe() { return pipe(options_.buffer_bytes); }
  Result<FdPair> pipe(std::size_t capacity);
  Result<FdPair> socket_pair() { return socket_pair(options_.buffer_bytes); }
  Result<FdPair> socket_pair(std::size_t capacity);
  Result<std::size_t> unread_bytes(int fd);                // FIONREAD
  Result<> set_receive_buffer(int fd, std::size_t bytes);  // no less than it holds already
  Result<> take_error(int fd);
  Result<std::size_t> read(int fd, std::span<char> buffer);
  Result<std::size_t> write(int fd, std::string_view bytes);
  Result<std::size_t> receive(int fd, std::span<char> buffer);
  Result<std::size_t> send(int fd, std::string_view bytes);
  Result<> shutdown(int fd, Shutdown how);

  // ---- eventfd and timerfd, which `read` and `write` also serve (counters.cpp) ------------------

  Result<int> event_counter(std::uint64_t initial, bool is_semaphore);
  Result<int> timer_create(ClockKind clock);
  Result<> timer_set(int fd, TimerSetting setting, bool is_absolute);
  Result<TimerSetting> timer_get(int fd);

  // How long until a timerfd is next readable. A loop that sleeps on one has this for its timeout.
  [[nodiscard]] Timeout until_next_timer() const;

  // ---- Connections (connections.cpp; tcp.cpp has how they end) ----------------------------------

  Result<int> listen(Endpoint endpoint, int backlog);
  Result<int> connect(Endpoint endpoint);
  Result<int> accept(int fd);
  Result<std::uint16_t> local_port(int fd);
  Result<Endpoint> peer(int fd);
  Result<> set_no_delay(int fd);

  // The same step by step, in any family. A connect is settled once its socket is writable.
  Result<int> socket(Family family);
  Result<> set_ipv6_only(int fd, bool only);
  Result<> bind(int fd, const Address& address);
  Result<> start_listening(int fd, int backlog);
  Result<> start_connecting(int fd, const Address& target, Approach approach);
  Result<Address> local_address(int fd);
  Result<Address> peer_address(int fd, Ended ended = Ended::refused);
  std::vector<Address> listening_addresses();

  // ---- Readiness (readiness.cpp) ----------------------------------------------------------------

  // Everything that poll(2) could report of `fd` at this moment.
  [[nodiscard]] Events readiness(int fd) const;

  // Raises an edge on each queue that `fd` is ready for, as if that had only now come about.
  void report_afresh(int fd);

  Result<int> poll(std::span<PollFd> fds, int milliseconds);
  Result<int> poll(std::span<PollFd> fds, Timeout timeout);  // ppoll
  Result<int> select(int count, FdSet& readable, FdSet& writable, Timeout timeout);

  // ---- epoll, kqueue and event ports (queues.cpp) -----------------------------------------------

  [[nodiscard]] bool is_poller(int fd) const;
  // The interests in `fd` that were reported by the latest wait to end `ready_with_more`.
  [[nodiscard]] Events delivered(int fd) const;

  Result<int> epoll_create();
  Result<> epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data);
  Result<int> epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds);
  Result<int> epoll_wait(int epoll, std::span<EpollEvent> ready, Timeout timeout);  // epoll_pwait2

  void imitate(KqueueOf system) { kqueue_of_ = system; }
  Result<int> kqueue();
  Result<> kevent_change(int queue, KqueueOp op, int fd, Filter filter,
                         Events trigger = Events::none);  // `edge_triggered` is EV_CLEAR
  Result<int> kevent_wait(int queue, std::span<Kevent> ready, Timeout timeout);
  static Filter filter_of(const Kevent& event) { return event.filter; }

  Result<int> port_create();
  Result<> port_associate(int port, int fd, Events events);
  Result<> port_dissociate(int port, int fd);
  Result<int> port_getn(int port, std::span<PortEvent> ready, Timeout timeout);

  // For a supervisor's `wait_ended`: what the wait knew of `fd`. That is its readiness, unless an
  // event port delivered a mask that was fixed earlier.
  [[nodiscard]] Events readiness_at_wait(int fd) const;

  // ---- Files (disk.cpp) -------------------------------------------------------------------------

  Result<int> open(const std::string& path, OpenMode mode);
  Result<> sync(int fd);
  Result<> truncate(int fd, std::uint64_t size);
  Result<> lock(int fd);
  Result<> sync_directory(const std::string& path);
  Result<> rename(const std::string& from, const std::string& to);
  Result<> unlink(const std::string& path);
  Result<FileStatus> file_status(int fd);
  Result<FileStatus> path_status(const std::string& path);
  Result<std::string> real_path(const std::string& path);
  Result<> copy_access(int from, int to);
  std::map<std::string, Contents>& disk() { return disk_; }

  // What a power cut does to one file: it keeps what was synced and up to `unsynced_bytes` more, or
  // is lost whole if its directory has not been synced since it was created. If a rename or an
  // unlink has changed the name since then, an odd `unsynced_bytes` keeps the change, and an even
  // one undoes it.
  void lose_unsynced(const std::string& path, std::uint64_t unsynced_bytes = 0);

 private:
  // An event, or else the alarm of a file.
  struct Scheduled {
    std::function<void(Kernel&)> event;
    FileId alarm_of = FileId::none;
  };

  // Reported whatever the interest.
  static constexpr Events unmaskable = Events::error | Events::hang_up | Events::invalid;
  static constexpr Events any_cause = Events::in | Events::out | unmaskable;

  [[nodiscard]] FileId id_of(int fd) const;
  File& file(FileId id) { return files_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const File& file(FileId id) const { return files_[static_cast<std::size_t>(id)]; }

  // The object behind `fd`: EBADF if it is closed, `wrong_kind` if it is not a T.
  template <class T>
  Result<T*> object(int fd, std::errc wrong_kind) {
    if (!is_open(fd)) return std::errc::bad_file_descriptor;
    if (T* found = std::get_if<T>(&file(id_of(fd)).object)) return found;
    return wrong_kind;
  }

  FileId create(File created);
  [[nodiscard]] bool has_free_descriptors(int count) const;
  int assign_descriptor(FileId id);
  Result<int> open_new(File created);
  void release(FileId id);
  bool run_next_event(Instant limit);
  void set_alarm(FileId id, std::optional<Instant> when);
  void ring_alarm(FileId id);

  void check_invariants_now_and_then();
  void check_file(FileId id) const;

  Stream& stream(FileId id) { return std::get<Stream>(file(id).object); }
  [[nodiscard]] const Stream& stream(FileId id) const { return std::get<Stream>(file(id).object); }
  Result<FdPair> open_pair(Stream::Kind first, Stream::Kind second, std::size_t capacity);
  Result<> expect_socket(int fd);
  static bool is_full(const Stream& reader) { return reader.inbox.size() >= reader.capacity; }
  [[nodiscard]] std::size_t room_for(const Stream& writer) const;
  Result<std::size_t> read_stream(FileId id, std::span<char> buffer);
  Result<std::size_t> write_stream(FileId id, std::string_view bytes);
  [[nodiscard]] Events readiness_of(const Stream& end) const;
  void disconnect(Stream& closing);

  Result<std::size_t> read_counter(FileId id, std::span<char> buffer);
  Result<std::size_t> write_counter(FileId id, std::string_view bytes);
  Result<std::size_t> read_timer(FileId id, std::span<char> buffer);
  [[nodiscard]] static Events readiness_of(const Counter& counter);
  [[nodiscard]] Events readiness_of(const Timer& timer) const;

  Listener& listener(FileId id) { return std::get<Listener>(file(id).object); }
  Result<Listener*> unconnected(int fd, std::errc if_connected);
  FileId listener_at(const Address& target);
  std::uint16_t ephemeral_port();
  void knock(FileId client, bool ignores_backlog);
  void knock_again();
  void end_attempt(FileId client);
  void give_up_connecting(FileId client, std::errc cause);
  void stop_listening(FileId id, const Listener& closing);

  [[nodiscard]] bool has_ended(const Stream& end) const;
  Result<> shut_down_tcp(FileId id, Shutdown how);
  void disconnect_tcp(const Stream& closing);
  void deliver_fin(FileId id);
  void reset(FileId id);
  void reset_both_ends(FileId id);

  [[nodiscard]] Events readiness_of(FileId id) const;

  Queue& queue(FileId id) { return std::get<Queue>(file(id).object); }
  [[nodiscard]] bool is_queue(int fd, Queue::Kind kind) const;
  Result<int> open_queue(Queue::Kind kind);
  Interest* find_interest(FileId set, Queue::Member member);
  Result<> set_interest(FileId id, Interest wanted);
  Result<> forget_interest(FileId set, Queue::Member member);
  void notify(FileId id, Events cause = any_cause);
  void enqueue(FileId id, Interest& interest);
  template <class Event>
  Collected collect(FileId set, std::span<Event> ready, const auto& event_for);

  Inode inode_of(Contents& contents);
  Contents& contents_of(const DiskFile& opened);
  void take_name(const std::string& path);
  void give_name(Inode inode, const std::string& path);
  void remember_synced_name(const std::string& path);
  void free_unreachable_files();
  Result<std::size_t> read_disk(DiskFile& opened, std::span<char> buffer);
  Result<std::size_t> write_disk(DiskFile& opened, std::string_view bytes);

  Options options_;
  Random random_;
  Instant now_;
  Duration wall_offset_;
  std::multimap<Instant, Scheduled> scheduled_;  // ties keep their order
  bool signal_pending_ = false;
  Supervisor* supervisor_ = nullptr;
  std::size_t calls_unchecked_ = 0;
  KqueueOf kqueue_of_ = KqueueOf::macos;
  std::span<const PortEvent> being_delivered_;  // empty except during port_getn

  std::vector<FileId> descriptors_;
  int lowest_free_;  // no descriptor from `first_descriptor` up to this one is free
  std::vector<File> files_;
  std::vector<FileId> unused_files_;
  std::map<FileId, Events> latest_full_batch_;
  std::vector<FileId> bound_;
  std::vector<FileId> kept_out_;  // connects that found a backlog full, oldest first
  std::uint16_t latest_port_ = 0;
  std::map<std::string, Contents> disk_;
  std::map<Inode, Contents> unnamed_;          // still open, or a power cut may bring them back
  std::map<std::string, Inode> synced_names_;  // what each renamed or unlinked path used to name
  std::uint64_t inodes_ = 0;
};

static_assert(System<Kernel> && EpollSystem<Kernel> && KqueueSystem<Kernel> &&
              EventPortSystem<Kernel>);

}  // namespace ae::sim
