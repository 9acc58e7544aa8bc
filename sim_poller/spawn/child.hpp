#pragma once

#include <memory>
#include <optional>

#include "ae/time.hpp"
#include "sim_poller/libc/channel.hpp"
#include "sim_poller/spawn/host.hpp"
#include "sim_poller/spawn/one_processor.hpp"

namespace ae::sim {

// A real process with the guest library in it, from its start until it is killed.
class Child {
 public:
  enum class Stop : std::uint8_t {
    asks,      // its request is in the channel
    is_gone,   // see `status`
    computes,  // for longer than it may
    sleeps,    // in a real call
  };

  Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Throws std::runtime_error if the program cannot be started, or could not be simulated.
  void start(host::Launch launch, int output);

  // If there are any. Each side then watches for its turn, which is quicker than being woken.
  void move_to_other_processors();

  void give_turn(int thread);
  Stop await(int thread, Duration compute_limit);
  void demand_stack(int thread) const;  // it answers as if it were dying

  [[nodiscard]] libc::Channel& channel() const { return *channel_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int status() const { return status_.value_or(0); }  // as waitpid gives it

 private:
  [[nodiscard]] Duration processor_time() const;

  std::shared_ptr<OneProcessor> processor_;  // which the program inherits
  host::Fd memory_ = host::memory_file("channel");
  libc::Channel* channel_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace ae::sim
