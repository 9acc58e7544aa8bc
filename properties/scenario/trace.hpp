#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>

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
  int result;
};
struct WrongLoop {};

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
  int inheritable;  // of those, not close-on-exec
  int lost;         // closed by the subject, and not its own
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
struct PollEnded {
  PollEnd how;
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

enum class Fate : std::uint8_t { crashed, exited, spun, hung, overflowed };

struct Died {
  Fate fate;
  int code = 0;  // the signal or the exit status
};

using Event = std::variant<Call, Returned, Entered, Left, WrongLoop, MaskSeen, DataSeen, SizeSeen,
                           DescriptorsSeen, PollBegan, Readiness, PollEnded, Refused, WallClockSet,
                           Happened, Died>;

struct Record {
  Micros at;  // the monotonic clock
  Event event;
};
static_assert(std::is_trivially_copyable_v<Record>, "traces cross processes in shared memory");

using Trace = std::span<const Record>;

// Where a trace is written. It holds no pointer, and zeroed memory is an empty one.
class TraceBuffer {
 public:
  static constexpr std::size_t capacity = std::size_t{1} << 18U;

  [[nodiscard]] Trace trace() const { return {&storage_.records[0], size_}; }
  void clear() { size_ = 0; }

  // False once it is full; the last record then says so.
  bool append(Micros at, const Event& event) {
    if (size_ >= capacity) return false;
    storage_.records[size_].at = at;
    storage_.records[size_].event = event;
    if (++size_ == capacity) storage_.records[size_ - 1].event = Died{Fate::overflowed};
    return size_ < capacity;
  }

 private:
  std::size_t size_ = 0;
  // Left uninitialised, so that only the pages in use are ever touched.
  union Storage {
    Storage() {}
    Record records[capacity];
  } storage_;
};

}  // namespace ae::properties
