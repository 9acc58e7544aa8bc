#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "sim_poller/spawn/one_processor.hpp"

namespace ae::conformance {

// Keeps the judge's thread and the subject on one processor, since a turn that passes to another
// costs more than most scenarios do. Now and then the thread is let go for a turn, so that the
// scheduler can move it to an idle one.
class SharedProcessor {
 public:
  void before_a_turn(std::initializer_list<pid_t> processes) {
    constexpr std::uint64_t turns_between_moves = 16;
    if (++turns_ % turns_between_moves == 0) return held_.reset();
    if (held_) return;
    held_.emplace();
    if (std::exchange(theirs_, held_->number()) == held_->number()) return;
    for (const pid_t process : processes) held_->bring(process);
  }

 private:
  std::optional<sim::OneProcessor> held_;
  std::optional<std::size_t> theirs_;  // the processor that they were last brought to
  std::uint64_t turns_ = 0;
};

}  // namespace ae::conformance
