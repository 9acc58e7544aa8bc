#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstddef>

namespace ae::sim {

// Keeps this thread on the processor where it is, for as long as it lasts. Two processes that take
// turns hand over several times quicker on one processor than between two. It is only for speed, so
// a refusal does no harm.
class OneProcessor {
 public:
  OneProcessor() {
    ::sched_getaffinity(0, sizeof formerly_allowed_, &formerly_allowed_);
    CPU_SET(number_, &here_);
    bring(0);
  }
  OneProcessor(const OneProcessor&) = delete;
  OneProcessor& operator=(const OneProcessor&) = delete;
  ~OneProcessor() { confine(0, formerly_allowed_); }

  [[nodiscard]] std::size_t number() const { return number_; }

  void bring(pid_t process) const { confine(process, here_); }

  // To the others that this thread was allowed. Says whether there are any.
  [[nodiscard]] bool send_away(pid_t process) const {
    cpu_set_t others = formerly_allowed_;
    CPU_CLR(number_, &others);
    return confine(process, others);
  }

 private:
  static bool confine(pid_t process, const cpu_set_t& processors) {
    return ::sched_setaffinity(process, sizeof processors, &processors) == 0;
  }

  std::size_t number_ = static_cast<std::size_t>(::sched_getcpu());
  cpu_set_t formerly_allowed_{};
  cpu_set_t here_{};
};

}  // namespace ae::sim
