#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim_poller/libc/c_calls.hpp"
#include "sim_poller/spawn/call.hpp"
#include "sim_poller/spawn/child.hpp"
#include "sim_poller/spawn/executable.hpp"
#include "sim_poller/spawn/folder.hpp"

namespace ae::sim {

using libc::in_linux_form;

// Each thread of the real child has a simulated thread here, which lets it run, makes the call that
// it asks for on this process, blocking if need be, and hands back the result.
class Spawned final : public Executable {
 public:
  // Throws std::runtime_error if there is no such program.
  Spawned(Stage& stage, const std::string& name, std::vector<std::string> command,
          const SpawnOptions& options);

  [[nodiscard]] const std::filesystem::path& folder() const override { return folder_.path(); }
  [[nodiscard]] std::string output() const override { return host::read_from(output_.get(), 0); }
  [[nodiscard]] std::optional<int> exit_status() const override { return exit_status_; }
  [[nodiscard]] bool uses_threads() const override { return uses_threads_; }

 private:
  using Answer = std::optional<long>;  // none if the call is another function's business

  struct GuestThread {
    Thread* thread;
    libc::Signals pending = 0;
  };

  struct FutexWaiter {
    long address;
    bool* woken;
  };

  struct OpenFile {
    std::filesystem::path path;
    std::shared_ptr<Folder::File> file;  // none for a directory
    bool appends;
  };

  // ---- Its life (spawned.cpp) -------------------------------------------------------------------

  void run_main() override;
  void lose_power(std::uint64_t unsynced_bytes) override;
  void destroy_program() override;
  void begins_to_wait() override { become_up(); }
  [[nodiscard]] bool may_be_disrupted() const override;
  [[nodiscard]] bool may_be_falsely_ready(const Entry& entry) const override;
  [[nodiscard]] std::string remarks() const override;

  void serve_thread(int slot);
  bool await_call(int slot, GuestCall& call);
  long serve(int slot, GuestCall& call);
  Answer life_call(GuestCall& call);
  void end(int status, int signal, std::span<const libc::Frame> stack);
  void fail(Diagnosis diagnosis, const std::string& what, std::span<const libc::Frame> stack = {});
  long not_modelled(const std::string& what);
  void note_refusal(const std::string& what);
  void publish_time() const;
  void echo_output();

  // ---- Threads and signals (thread_calls.cpp) ---------------------------------------------------

  void receive_signal(int number) override;
  Answer thread_call(int slot, GuestCall& call);
  long start_thread();
  Result<> wait_on_futex(long address, Timeout timeout);
  long wake_futex(long address, long most);
  void raise(int number, std::optional<int> slot);
  int take_signal(int slot);
  [[nodiscard]] libc::Signals blocked_by(int slot) const;
  [[nodiscard]] Timeout until(long deadline) const;

  // ---- Simulated descriptors (descriptor_calls.cpp, socket_calls.cpp) ---------------------------

  Answer descriptor_call(int slot, GuestCall& call);
  Answer wait_call(GuestCall& call);
  Answer opening_call(GuestCall& call);
  Answer control_call(GuestCall& call);
  long read_call(GuestCall& call);
  long write_call(int slot, GuestCall& call);
  long select_call(GuestCall& call);
  Result<> await(int fd, Events events, bool may_block = true);
  libc::CCalls<Kernel> kernel_calls() { return {stage_.kernel, epoll_scratch_}; }
  libc::CCalls<Process> own_calls() { return {*this, epoll_scratch_}; }

  Answer socket_call(GuestCall& call);
  Result<int> open_socket(int family, int flags);
  Result<> listen_call(int fd, int backlog);
  Result<> connect_call(int fd, const Address& target);
  Result<int> accept_call(GuestCall& call);
  Result<> set_option(GuestCall& call);
  Result<> get_option(GuestCall& call);
  Result<int> kernel_fd(int fd);

  // ---- Real files (file_calls.cpp) --------------------------------------------------------------

  Answer file_call(GuestCall& call);
  Result<> may_change(GuestCall& call);
  Result<int> adopt_file(GuestCall& call);
  Result<std::size_t> write_file(int fd, std::string_view bytes);
  Result<> sync_file(int fd);
  Result<> enter_to_change_files(std::errc disk_error);
  [[nodiscard]] std::filesystem::path link_to(int fd) const;
  [[nodiscard]] std::string name_for(const std::filesystem::path& path) const;

  host::Launch launch_;
  bool may_close_twice_;
  bool second_processor_;
  Folder folder_;
  host::Fd output_ = host::memory_file("output");
  std::size_t output_echoed_ = 0;
  std::size_t output_of_earlier_lives_ = 0;
  std::set<std::string> refused_;
  std::optional<int> exit_status_;
  std::vector<Kernel::EpollEvent> epoll_scratch_;
  bool may_disrupt_start_ = false;  // during a call that changes a file
  bool start_was_disrupted_ = false;

  // Of one life.
  std::optional<Child> child_;
  std::optional<Child::Stop> stuck_;  // and so was asked for its stack
  bool has_said_hello_ = false;
  std::map<int, GuestThread> guest_threads_;  // by slot
  bool uses_threads_ = false;
  std::vector<FutexWaiter> futex_waiters_;
  std::map<int, OpenFile> open_files_;  // those in its folder
  libc::Signals pending_ = 0;           // that every thread has blocked
  libc::Signals sent_by_test_ = 0;
};

}  // namespace ae::sim
