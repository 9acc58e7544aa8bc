#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "ae/environment.hpp"
#include "sim_poller/runner/socket.hpp"
#include "sim_poller/runner/stage.hpp"

namespace ae::sim {

struct ProcessOptions {
  std::string name = "server";
  bool edge_triggered = false;     // as with EpollPoller<RealSystem, Trigger::edge>
  int descriptor_limit = 1 << 20;  // RLIMIT_NOFILE; numbers start at 3
};

// A program under simulation, and the Environment that it sees: a loop and a descriptor table of
// its own on the shared kernel. After a crash it is made afresh, on the same disk.
class Process final : public Environment {
 public:
  using Factory = std::function<std::any(Environment&)>;  // gives a std::shared_ptr to the program

  Process(Stage& stage, const ProcessOptions& options, Factory factory);
  ~Process() override;

  // ---- For tests --------------------------------------------------------------------------------

  // Null while the process is down. A restart makes a new object.
  template <class Program>
  [[nodiscard]] Program* program() const {
    if (!is_up()) return nullptr;
    if (const auto* owner = std::any_cast<std::shared_ptr<Program>>(&program_)) return owner->get();
    throw std::logic_error{actor_.name +
                           "'s program is not of the type that program<>() was given"};
  }
  [[nodiscard]] bool is_up() const { return state_ == State::up; }
  [[nodiscard]] int restarts() const { return lives_ - 1; }

  // Cuts the power. Each file that it wrote fares as Kernel::lose_unsynced says.
  void crash(std::uint64_t unsynced_bytes = 0);

  // Ends its sleep, as a signal would. Call it after reaching into the program to stop its loop or
  // to add a timer.
  void interrupt();

  // ---- For the program (system_calls.cpp) -------------------------------------------------------

  Loop& loop() override { return *loop_; }
  [[nodiscard]] const char* poller_name() const override { return "sim"; }
  Instant monotonic_time() override;
  Instant wall_time() override;
  Result<FdPair> pipe() override;
  Result<FdPair> socket_pair() override;
  Result<int> listen(Endpoint endpoint, int backlog) override;
  Result<int> accept(int listener) override;
  Result<int> connect(Endpoint endpoint) override;
  Result<std::uint16_t> local_port(int fd) override;
  Result<> take_error(int fd) override;
  Result<> set_no_delay(int fd) override;
  Result<std::size_t> read(int fd, std::span<char> buffer) override;
  Result<std::size_t> write(int fd, std::string_view bytes) override;
  Result<std::size_t> receive(int fd, std::span<char> buffer) override;
  Result<std::size_t> send(int fd, std::string_view bytes) override;
  Result<> shutdown(int fd, Shutdown how) override;
  Result<> close(int fd) override;
  Result<int> open(const std::string& path, OpenMode mode) override;
  Result<> sync(int fd) override;
  Result<> truncate(int fd, std::uint64_t size) override;
  Result<> lock(int fd) override;
  Result<> sync_directory(const std::string& path) override;
  Result<> rename(const std::string& from, const std::string& to) override;
  Result<> unlink(const std::string& path) override;
  Result<FileStatus> file_status(int fd) override;
  Result<FileStatus> path_status(const std::string& path) override;
  Result<std::string> real_path(const std::string& path) override;
  Result<> copy_access(int from, int to) override;

 private:
  friend class Simulation;

  enum class State : std::uint8_t {
    down,  // and due to start at `wake_at_`
    starting,
    up,
    dead,  // it has crashed, but its objects still exist and its code may still be running
    exiting,
    exited,
  };

  // What the loop's next poll stands for.
  enum class Poll : std::uint8_t { nested, going_to_sleep, waking };

  struct Entry {
    int kernel_fd = -1;
    Socket socket{};  // if it is a TCP connection
    bool is_file = false;
    bool no_delay = false;  // of a listener, whose connections inherit it
  };

  static constexpr int first_descriptor = 3;

  // ---- Its life (process.cpp) -------------------------------------------------------------------

  bool take_turn();  // false if it had nothing to do
  void start();
  void iterate();
  void go_to_sleep();
  void exit();
  void destroy_program();
  void close_everything();
  void run_program(const auto& code);
  void count_spin(bool progressed);
  void collect();
  void add_false_readiness(std::uint64_t choice);
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] std::optional<Failure> leftovers() const;
  [[nodiscard]] std::string status() const;

  Result<> change(int fd, Mask before, Mask after) override;
  Result<> poll(Timeout timeout, std::vector<Ready>& batch) override;

  // ---- Its descriptors (system_calls.cpp) -------------------------------------------------------

  void count_call();
  Result<> enter();
  Result<Entry*> enter(int fd);
  Result<> enter_to_open(int count);
  Result<> room_for(int count);
  Entry* find(int fd);
  int install(Entry entry);
  Result<FdPair> install(const char* call, Result<FdPair> ends);
  void release(Entry& entry);
  bool disk_fails();
  Result<std::size_t> input(int fd, std::span<char> buffer, bool sockets_only);
  Result<std::size_t> output(int fd, std::string_view bytes, bool sockets_only);
  template <class T>
  Result<T> noted(Result<T> result, const auto& make_call_text, std::string_view bytes = {});

  Stage& stage_;
  Actor actor_;
  ProcessOptions options_;
  Factory factory_;
  State state_ = State::down;
  int lives_ = 0;
  bool may_give_up_ = false;  // a fault has given it a reason to exit, after which it is restarted

  std::vector<Entry> entries_;
  int open_ = 0;
  int lowest_free_ = first_descriptor;
  std::set<std::string> written_files_;

  int epoll_;
  std::vector<Kernel::EpollEvent> events_;
  std::vector<Ready> batch_;
  Poll next_poll_ = Poll::nested;
  Instant wake_at_;
  bool asleep_ = false;
  bool stalled_ = false;  // it has woken, and goes on at `wake_at_`
  bool running_ = false;

  Instant spinning_since_;
  std::uint64_t spins_ = 0;
  std::uint64_t idle_calls_ = 0;
  std::size_t timers_at_start_ = 0;

  std::unique_ptr<Loop> loop_owner_;
  Loop* loop_ = nullptr;  // still answers while the loop's destructor runs finalizers
  std::any program_;
};

}  // namespace ae::sim
