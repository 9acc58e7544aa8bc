#pragma once

#include <sched.h>

#include <memory>
#include <optional>

#include "ae/time.hpp"
#include "sim_poller/libc/channel.hpp"
#include "sim_poller/spawn/host.hpp"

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
  // Only one side runs at a time, and waking the other is quickest on the same processor.
  class SharedProcessor {
   public:
    SharedProcessor();
    SharedProcessor(const SharedProcessor&) = delete;
    SharedProcessor& operator=(const SharedProcessor&) = delete;
    ~SharedProcessor();

    static cpu_set_t others();  // that this thread was allowed

   private:
    static inline thread_local int users = 0;
    static inline thread_local cpu_set_t formerly_allowed;
  };

  [[nodiscard]] Duration processor_time() const;

  SharedProcessor processor_;
  host::Fd memory_ = host::memory_file("channel");
  libc::Channel* channel_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace ae::sim
