#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

#include "properties/scenario/scenario.hpp"
#include "properties/scenario/vocabulary.hpp"

// All that can be observed of one scenario on one subject.
namespace ae::properties {

// ---- Calls. Each is recorded before it is made, and answered by `Returned`. ---------------------

struct Create {
  int size;
};
struct Destroy {};
struct Main {};
struct Process {
  int flags;
};
struct Stop {};
struct Resize {
  int size;
};
struct Watch {
  int fd;
  int mask;
  Proc handler;
  int data;  // client data is a number, so that a wrong one can do no harm
};
struct Unwatch {
  int fd;
  int mask;
};
struct AddTimer {
  Millis delay;
  int label;  // also its client data
  bool has_finalizer;
};
struct Cancel {
  std::int64_t id;
};
struct Reschedule {
  std::int64_t id;
  Millis delay;
};
struct SetHook {
  Sleep which;
  bool on;
};
struct SetDontWait {
  bool on;
};
struct Wait {
  int fd;
  int mask;
  Millis timeout;
};

using Call = std::variant<Create, Destroy, Main, Process, Stop, Resize, Watch, Unwatch, AddTimer,
                          Cancel, Reschedule, SetHook, SetDontWait, Wait>;

struct Returned {
  std::int64_t value = 0;
  int error = 0;  // errno, where SPEC.md speaks of it
};

// ---- Callbacks. Each is answered by `Left`. -----------------------------------------------------

struct FileCalled {
  Proc handler;
  int fd;
  int data;
  int mask;
};
struct TimerCalled {
  std::int64_t id;
  int label;
};
struct Finalized {
  int label;
};
struct HookCalled {
  Sleep which;
};

using Entered = std::variant<FileCalled, TimerCalled, Finalized, HookCalled>;

struct Left {
  std::int64_t result;
};
struct WrongLoop {};

// ---- Loops beside the scenario's own. Their calls and polls are not recorded. -------------------

struct OtherLoopBegan {};
// A call of one loop ran a callback of the other.
struct Crossed {};
// The heap's size after half of the rounds and after all. They stop doubling once it stops growing.
struct Churned {
  int rounds;
  std::int64_t bytes_halfway;
  std::int64_t bytes_at_end;
};

// ---- What the interpreter looks up after a call. ------------------------------------------------

struct MaskSeen {
  int fd;
  int mask;
};
struct DataSeen {
  int fd;
  int data;
};
struct SizeSeen {
  int size;
};
struct DescriptorsSeen {
  int opened;       // by the subject, and still open
  int inheritable;  // of those, the pollers that are not close-on-exec
  int lost;         // closed by the subject, and not its own
  int highest;      // of those that it opened, or -1
};
// At the very end, of a subject in a process of its own. What it sets up once for the life of the
// process does not count.
struct Leftovers {
  std::int64_t bytes_allocated;
  std::int64_t bytes;
  int real_descriptors;
};

// ---- The kernel's side. -------------------------------------------------------------------------

enum class PollEnd : std::uint8_t { ready, batch_full, timed_out, interrupted, forever, failed };

struct PollBegan {
  Micros timeout;
};
// The truth about a descriptor, recorded before `PollEnded` whenever it has changed.
struct Readiness {
  int fd = 0;
  bool in = false;
  bool out = false;
  bool hang_up = false;
  bool error = false;

  bool operator==(const Readiness&) const = default;
};
// What the kernel did report, before a `PollEnded` whose batch was full.
struct Delivered {
  int fd;
  int mask;
};
struct PollEnded {
  PollEnd how;
  int own_ready = 0;  // of the descriptors that the subject opened for itself
};
struct Refused {
  int error;
};
struct WallClockSet {
  Micros offset;  // from the monotonic clock
};
// A step of the world, for the reader's sake.
struct Happened {
  Step step;
};

// ---- The last event of a scenario that did not finish. ------------------------------------------

enum class Fate : std::uint8_t {
  crashed,
  exited,
  spun,
  hung,
  hoarded,
  wrote_to_freed_memory,
  wrote_out_of_bounds,
  freed_wrongly,
  overwrote_the_trace,
  overflowed,  // the trace is full, which is no fault of the subject's
};

struct Died {
  Fate fate;
  int code = 0;  // the signal or the exit status
};

using Event =
    std::variant<Call, Returned, Entered, Left, WrongLoop, OtherLoopBegan, Crossed, Churned,
                 MaskSeen, DataSeen, SizeSeen, DescriptorsSeen, Leftovers, PollBegan, Readiness,
                 Delivered, PollEnded, Refused, WallClockSet, Happened, Died>;

struct Record {
  Micros at;  // the monotonic clock
  Event event;
  std::size_t step = 0;  // the latest that was begun; for `Left`, the `return`
};
static_assert(std::is_trivially_copyable_v<Record>, "traces cross processes in shared memory");

using Trace = std::span<const Record>;

inline constexpr std::size_t longest_trace = std::size_t{1} << 18U;

// Where a trace is written.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // False once it is full; the last record then says so.
  bool append(const Record& record) {
    if (size_ == longest_trace) return false;
    const bool is_last = size_ + 1 == longest_trace;
    store(size_++, is_last ? Record{record.at, Died{Fate::overflowed}} : record);
    return !is_last;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

 private:
  virtual void store(std::size_t index, const Record& record) = 0;

  std::size_t size_ = 0;
};

class TraceBuffer final : public Recorder {
 public:
  [[nodiscard]] Trace trace() const { return Trace{records_}.first(size()); }

 private:
  void store(std::size_t index, const Record& record) override {
    if (index == records_.size()) records_.push_back(record);
    records_[index] = record;
  }

  std::vector<Record> records_;
};

}  // namespace ae::properties
