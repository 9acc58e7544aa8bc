#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace ae::conformance {

// The judge's thread and the subject take turns, and a turn that passes to another processor costs
// more than most scenarios do. So while this lasts they are kept on one. Now and then the thread is
// let go for a turn, so that the scheduler can move it to an idle one. It is only for speed, so a
// refusal is ignored.
class SharedProcessor {
 public:
  SharedProcessor() { sched_getaffinity(0, sizeof allowed_, &allowed_); }
  SharedProcessor(const SharedProcessor&) = delete;
  SharedProcessor& operator=(const SharedProcessor&) = delete;
  ~SharedProcessor() { let_go(); }

  void before_a_turn(std::initializer_list<pid_t> processes) {
    constexpr std::uint64_t turns_between_moves = 16;
    const std::uint64_t turn = turns_++ % turns_between_moves;
    if (turn + 1 == turns_between_moves) let_go();
    if (turn != 0) return;

    const int current = sched_getcpu();
    cpu_set_t here{};
    CPU_SET(static_cast<std::size_t>(current), &here);
    sched_setaffinity(0, sizeof here, &here);
    if (std::exchange(processor_, current) == current) return;
    for (const pid_t process : processes) sched_setaffinity(process, sizeof here, &here);
  }

 private:
  void let_go() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

  cpu_set_t allowed_{};
  int processor_ = -1;
  std::uint64_t turns_ = 0;
};

}  // namespace ae::conformance
