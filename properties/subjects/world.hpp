#pragma once

#include <functional>

#include "properties/scenario/scenario.hpp"
#include "properties/scenario/trace.hpp"

namespace ae::properties {

// All that a scenario does beside calling the loop: descriptors, their peers, clocks and faults.
class World {
 public:
  // Told what the subject asks of the kernel.
  class Witness {
   public:
    virtual ~Witness() = default;
    virtual void record(const Event& event) = 0;
    virtual void poll_began(Micros timeout) = 0;
    // For a poll that would block for ever, whether a signal is to end it. Otherwise it fails.
    virtual bool poll_ended(PollEnded poll) = 0;
  };

  virtual ~World() = default;

  virtual void begin(Witness& witness) = 0;
  [[nodiscard]] virtual Micros now() const = 0;

  // Takes any step that is of the world, but `later`.
  virtual void act(const Step& step) = 0;
  virtual void schedule(Micros delay, std::function<void()> event) = 0;

  // Opens `fd` as an idle socket unless it is open, and records its readiness from now on.
  virtual void observe(int fd) = 0;
  [[nodiscard]] virtual bool is_observed(int fd) const = 0;
  virtual void record_readiness() = 0;  // as the end of each poll does

  // A `refuse` step applies to the next call that is bracketed by these.
  virtual void begin_refusable_call() = 0;
  virtual void end_refusable_call() = 0;

  virtual DescriptorsSeen count_descriptors() = 0;

  // All that the subject has allocated and not freed, where that can be seen.
  [[nodiscard]] virtual std::int64_t heap_bytes() const { return 0; }
};

}  // namespace ae::properties
