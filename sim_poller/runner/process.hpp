#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "ae/environment.hpp"
#include "sim_poller/runner/fiber.hpp"
#include "sim_poller/runner/socket.hpp"
#include "sim_poller/runner/stage.hpp"

namespace ae::sim {

struct ProcessOptions {
  std::string name = "server";
  bool edge_triggered = false;     // as with EpollPoller<RealSystem, Trigger::edge>
  int descriptor_limit = 1 << 20;  // RLIMIT_NOFILE; numbers start at 3
};

// A program under simulation: code that blocks in the kernel's calls, and is resumed when the
// simulation says so. It has threads and a descriptor table of its own on the shared kernel. After
// a crash it is made afresh, on the same disk.
//
// The code is that of a class (class_process.hpp) or of an executable (spawn/executable.hpp).
class Process {
 public:
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  // ---- For tests --------------------------------------------------------------------------------

  // Null while the process is down. A restart makes a new object.
  template <class Program>
  [[nodiscard]] Program* program() const {
    if (!is_up()) return nullptr;
    if (const auto* owner = std::any_cast<std::shared_ptr<Program>>(&program_)) return owner->get();
    throw std::logic_error{actor_.name +
                           "'s program is not of the type that program<>() was given"};
  }
  [[nodiscard]] Environment::Loop& loop() const;  // of a class that is running
  [[nodiscard]] bool is_up() const { return state_ == State::up; }
  [[nodiscard]] int restarts() const { return lives_ - 1; }

  // Cuts the power. Each file that it wrote fares as Kernel::lose_unsynced says.
  void crash(std::uint64_t unsynced_bytes = 0);

  // Ends its sleep with EINTR. Call it after reaching into the program to stop its loop or to add a
  // timer.
  void interrupt();

  // As kill(2) does. A process that the signal ends is not restarted.
  void signal(int number);

  // ---- For the program: the calls of ae/system.hpp (system_calls.cpp) ---------------------------

  Instant monotonic_time();
  Instant wall_time();
  Result<FdPair> pipe();
  Result<FdPair> socket_pair();
  Result<int> listen(Endpoint endpoint, int backlog);
  Result<int> accept(int listener);
  Result<int> connect(Endpoint endpoint);
  Result<std::uint16_t> local_port(int fd);
  Result<Endpoint> peer(int fd);
  Result<> take_error(int fd);
  Result<> set_no_delay(int fd);
  Result<std::size_t> read(int fd, std::span<char> buffer);
  Result<std::size_t> write(int fd, std::string_view bytes);
  Result<std::size_t> receive(int fd, std::span<char> buffer);
  Result<std::size_t> send(int fd, std::string_view bytes);
  Result<> shutdown(int fd, Shutdown how);
  Result<> close(int fd);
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

  // ---- And those that block (waits.cpp) ---------------------------------------------------------

  Result<> epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data);
  Result<int> epoll_wait(int epoll, std::span<Kernel::EpollEvent> ready, Timeout timeout);
  Result<int> poll(std::span<Kernel::PollFd> fds, Timeout timeout);
  Result<int> select(int count, FdSet& readable, FdSet& writable, Timeout timeout);

 protected:
  enum class State : std::uint8_t {
    down,  // and due to start at `restart_at_`
    starting,
    up,
    dead,  // it has crashed, but its objects still exist and its code may still be running
    exiting,
    exited,
  };

  // A descriptor's place in an epoll set, which goes by the kernel's number for it.
  struct Watch {
    int set;
    Events events;
    std::uint64_t data;
  };

  struct Entry {
    enum class Kind : std::uint8_t { closed, plain, listener, timer, epoll, disk_file, real_file };

    Kind kind = Kind::closed;
    int kernel_fd = -1;
    Socket socket{};        // if it is a connection
    bool no_delay = false;  // for the connections that it makes or accepts
    std::vector<Watch> watches{};
    Timeout read_timeout = forever;
    Timeout write_timeout = forever;
    bool resets_on_close = false;
  };

  struct Thread {
    explicit Thread(std::function<void()> body) : fiber(std::move(body)) {}

    Fiber fiber;
    const std::function<bool()>* is_ready = nullptr;  // what it waits for
    Instant wake_at{};
    bool woken = true;
    bool stalled = false;  // it has woken, and goes on at `wake_at`
    bool interrupted = false;
  };

  static constexpr int first_descriptor = 3;

  Process(Stage& stage, const ProcessOptions& options, std::uint64_t most_idle_calls);

  // ---- What differs between a class and an executable -------------------------------------------

  virtual void run_main() = 0;  // the body of its first thread
  virtual void receive_signal(int number) = 0;
  virtual void lose_power(std::uint64_t unsynced_bytes) = 0;
  virtual void destroy_program() = 0;  // once its threads have ended
  virtual void begins_to_wait() = 0;   // for descriptors
  [[nodiscard]] virtual bool may_be_disrupted() const { return true; }
  [[nodiscard]] virtual bool may_be_falsely_ready(const Entry& /*entry*/) const { return true; }
  [[nodiscard]] virtual std::string remarks() const { return {}; }  // on any failure

  // ---- Its life (process.cpp) -------------------------------------------------------------------

  [[nodiscard]] bool is_alive() const { return state_ == State::starting || state_ == State::up; }
  void become_up();
  void be_killed();  // it ends with no chance to tidy up, but its files lose nothing
  void close_everything();

  // ---- Its threads (threads.cpp) ----------------------------------------------------------------

  Thread& add_thread(std::function<void()> body);
  void interrupt_wait(Thread& thread) const;
  // Suspends the running thread. Fails with ETIMEDOUT, EINTR, or EIO if the process is ending.
  Result<> block(Timeout timeout, const std::function<bool()>& is_ready);
  void spend(Duration time);  // as a spin that waits for the clock does

  // ---- Its waits (waits.cpp) --------------------------------------------------------------------

  Result<> change_watch(EpollOp op, int fd, Watch watch);
  Result<int> wait_on(int set, std::span<Kernel::EpollEvent> ready, Timeout timeout);
  Events readiness(int fd);

  // ---- Its descriptors (system_calls.cpp) -------------------------------------------------------

  void count_call();
  Result<> enter();
  Result<Entry*> enter(int fd);
  Result<> enter_to_open(int count);
  Entry* find(int fd);
  int install(Entry entry);
  void install_at(int fd, Entry entry);
  Result<FdPair> install(const char* call, Result<FdPair> ends);
  void release(int fd);
  bool disk_fails();
  void made_progress();

  // Adds a call and its result to the timeline, and counts it if it achieved something.
  template <class T>
  Result<T> noted(Result<T> result, const auto& make_call_text, std::string_view bytes = {}) {
    if (state_ == State::dead) return result;
    const auto make_text = [&] {
      const std::string call = make_call_text();
      if (!result) return call + " -> " + name_of(result.error());
      if constexpr (std::is_same_v<T, int>) return call + " -> fd " + std::to_string(*result);
      if constexpr (std::is_same_v<T, std::size_t>) {
        return call + " -> " + (*result == 0 ? "end" : in_quotes(bytes));
      }
      return std::string{call};
    };
    stage_.note(actor_, make_text, bytes);
    if (std::is_same_v<T, int> ? static_cast<bool>(result) : !bytes.empty()) made_progress();
    return result;
  }
  static std::string on(const char* call, int fd) { return call + (" fd " + std::to_string(fd)); }

  Stage& stage_;
  Actor actor_;
  ProcessOptions options_;
  State state_ = State::down;
  bool may_give_up_ = false;  // a fault has given it a reason to exit, after which it is restarted
  Thread* running_ = nullptr;
  std::set<std::string> written_files_;

  // Of a class.
  Environment::Loop* loop_ = nullptr;  // still answers while its destructor runs finalizers
  std::any program_;

 private:
  friend class Simulation;

  bool take_turn();  // false if it had nothing to do
  void start();
  void exit();
  [[nodiscard]] std::size_t timer_count() const;
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] std::optional<Failure> leftovers() const;
  [[nodiscard]] std::string status() const;

  Thread* next_thread();
  void resume(Thread& thread);
  void end_threads();
  void count_spin(bool progressed);
  [[nodiscard]] Instant wake_at() const;

  Result<> sleep_in_poller(Timeout timeout, const std::function<bool()>& collect,
                           const std::function<void(std::uint64_t)>& feign_readiness);
  Watch* watch_of(int fd, int set);
  std::size_t collect_events(int set, std::span<Kernel::EpollEvent> ready);

  Result<> room_for(int count);
  Result<std::size_t> input(int fd, std::span<char> buffer, bool sockets_only);
  Result<std::size_t> output(int fd, std::string_view bytes, bool sockets_only);

  int lives_ = 0;
  Instant restart_at_;
  std::size_t timers_at_start_ = 0;
  std::list<Thread> threads_;

  std::vector<Entry> entries_;
  int open_ = 0;
  int lowest_free_ = first_descriptor;

  Instant spinning_since_;
  std::uint64_t spins_ = 0;
  std::uint64_t idle_calls_ = 0;
  std::uint64_t most_idle_calls_;  // that achieve nothing, between two waits
  std::optional<Ready> latest_ready_;
};

}  // namespace ae::sim
