#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"

// What a trace has shown so far. The model follows the trace and judges nothing; the units judge
// each event against the model as it stood just before.
namespace ae::properties::checker {

// ---- Events that the checker works out for itself. ----------------------------------------------

struct AnyCall {};

template <class Call>
struct Done {
  Call call;
  std::int64_t value;
  int error;
};

template <class Callback>
struct Finished {
  Callback callback;
  std::int64_t result;
};

struct IterationBegan {
  int flags;
  bool in_main;
};
struct IterationPolls {
  Micros timeout;
};
struct IterationWoke {
  PollEnd how;
  int own_ready;
};
struct PassBegan {};
struct IterationEnded {
  bool returned;                       // or else aeMain goes round again
  std::optional<std::int64_t> result;  // none under aeMain
};

// ---- State. -------------------------------------------------------------------------------------

// Orders events, where time often stands still.
using Tick = std::uint64_t;

struct Slot {
  [[nodiscard]] std::optional<Proc> handler(int direction) const {
    return direction == readable ? reader : writer;
  }

  int fd = 0;
  int mask = 0;
  std::optional<Proc> reader{};  // the last registered: deletion does not forget it
  std::optional<Proc> writer{};
  int data = 0;
  Readiness truth{};
  int reported = 0;  // the directions in the latest batch
};

// One entry of a batch. Every int but `fd` is a set of directions.
struct Entry {
  int fd = 0;
  int ready = 0;     // registered and plainly ready
  int allowed = 0;   // may be reported: also both, after a hang-up or an error
  int owed = 0;      // must be called, and has not been
  int repeated = 0;  // also in the batch before
  int served = 0;
  int deleted = 0;
  int given = 0;          // the first call's mask argument
  bool certain = false;   // to be reported by any poller
  bool left_out = false;  // of a full batch
  bool inverted = false;
  bool emptied = false;
  bool served_by_nested = false;
};

// What a poll that returned now would make of an occupied slot. It allows nothing if it is idle.
Entry entry_for(const Slot& slot);

// Deadlines are readings of the subject's clock, known only to within an interval.
struct Timer {
  [[nodiscard]] bool is_waiting() const { return !ended && running == 0; }
  [[nodiscard]] bool awaits_finalizer() const { return ended && has_finalizer && running == 0; }

  // How long it has to go before it may fire.
  [[nodiscard]] Micros too_early_by(Micros now) const {
    return may_be_reset ? Micros::zero() : std::max(earliest - now, Micros::zero());
  }

  enum class ArmedBy : std::uint8_t { creation, period, rescheduling };

  int label = 0;
  std::int64_t id = 0;
  bool has_finalizer = false;  // that has not run
  Micros earliest{};           // it must not fire before this
  Micros exact{};              // nor should it before this
  Micros latest{};             // it must be due by this
  Micros known_reading{};      // the latest that the loop took: to arm it, or as a pass began
  ArmedBy armed_by = ArmedBy::creation;
  std::optional<Tick>
      may_be_reset{};  // by the backward step of then, until a later outermost pass has ended
  int running = 0;
  Tick created = 0;
  Tick armed = 0;
  Tick fired_in_pass = 0;
  std::optional<Tick> ended{};
};

enum class Phase : std::uint8_t { start, before_sleep, poll, after_sleep, files, timers };

struct Iteration {
  [[nodiscard]] bool has(int flag) const { return any(flags, flag); }
  [[nodiscard]] const Entry* entry(int fd) const;
  Entry* entry(int fd);
  [[nodiscard]] bool was_interrupted() const {
    return phase == Phase::poll && (woke == PollEnd::interrupted || woke == PollEnd::forever);
  }
  [[nodiscard]] bool is_in_batch() const { return woke && !pass && !batch.empty(); }

  int flags = 0;
  bool in_main = false;
  bool must_poll = false;
  bool may_poll = false;
  bool owes_before_sleep = false;
  bool owes_after_sleep = false;
  Phase phase = Phase::start;
  std::optional<PollEnd> woke{};
  std::vector<Entry> batch{};  // by descriptor
  int occupied_slots = 0;      // at the poll
  int own_ready = 0;
  std::optional<Tick> pass{};  // when it began
  int timers_fired = 0;
};

class Model {
 public:
  explicit Model(const Dialect& subject) : dialect(subject) {}

  void advance_to(Micros monotonic);

  [[nodiscard]] const Iteration& iteration() const { return iterations.back(); }
  [[nodiscard]] const Slot& slot(int fd) const;
  [[nodiscard]] int highest_registered() const;  // or -1
  [[nodiscard]] const Timer* timer_labelled(int label) const;
  [[nodiscard]] const Timer* timer_with_id(std::int64_t id) const;
  [[nodiscard]] bool is_in_a_batch() const;
  [[nodiscard]] bool is_inside_a_finalizer() const;
  [[nodiscard]] bool was_ended_recently(const Timer& timer) const;

  // The direction that a call serves, or 0 if the slot and the entry allow none.
  [[nodiscard]] int direction_of(const FileCalled& call, const Entry& entry) const;

  template <class T>
  [[nodiscard]] const T* innermost() const {
    if (stack.empty()) return nullptr;
    if constexpr (std::is_constructible_v<Call, T>) {
      return std::get_if<T>(std::get_if<Call>(&stack.back()));
    } else {
      return std::get_if<T>(std::get_if<Entered>(&stack.back()));
    }
  }

  void apply(const auto& /*event*/) {}
  void apply(const Done<Create>& done);
  void apply(const Destroy& call);
  void apply(const Main& call);
  void apply(const Stop& call);
  void apply(const Done<Resize>& done);
  void apply(const Done<Watch>& done);
  void apply(const Unwatch& call);
  void apply(const Done<AddTimer>& done);
  void apply(const Cancel& call);
  void apply(const Done<Reschedule>& done);
  void apply(const SetHook& call);
  void apply(const SetDontWait& call);
  void apply(const IterationBegan& began);
  void apply(const IterationPolls& poll);
  void apply(const IterationWoke& woke);
  void apply(const PassBegan& pass);
  void apply(const IterationEnded& ended);
  void apply(const HookCalled& call);
  void apply(const FileCalled& call);
  void apply(const Finished<FileCalled>& finished);
  void apply(const TimerCalled& call);
  void apply(const Finished<TimerCalled>& finished);
  void apply(const Finalized& call);
  void apply(const Readiness& truth);
  void apply(const Delivered& delivered);
  void apply(const Happened& happened);
  void apply(const Refused& refused);
  void apply(const DescriptorsSeen& seen);
  void apply(const WallClockSet& set);

  const Dialect& dialect;
  Tick tick = 0;
  std::size_t step = 0;  // of the scenario, that the event comes of
  Micros monotonic{};
  Micros now{};  // on the subject's clock

  std::vector<std::variant<Call, Entered>> stack;  // the calls and callbacks in progress
  std::vector<Iteration> iterations;
  std::optional<int> refusal;        // the kernel's errno, during the call that it refused
  std::size_t refusal_asked_at = 0;  // by that step
  std::optional<std::size_t> kernel_broken_at;

  int size = 0;
  DescriptorsSeen own_descriptors{};
  bool destroying = false;  // from then on, a timer can end with nothing to show for it
  bool stop_requested = false;
  bool dont_wait = false;
  bool has_before_sleep = false;
  bool has_after_sleep = false;
  std::vector<Slot> slots;    // by descriptor
  std::vector<Timer> timers;  // in order of creation

  Tick latest_outermost_pass = 0;
  Tick latest_finished_pass = 0;  // when it began
  Micros latest_pass_reading{};   // or the reading at creation
  Tick latest_backward_step = 0;

 private:
  struct Labelled {
    int label;
    std::size_t index;
  };

  Timer* find(const Timer* timer) { return const_cast<Timer*>(timer); }
  Slot& slot_to_change(int fd);
  void arm(Timer& timer, Millis delay, Timer::ArmedBy by);
  void enter(Phase phase);

  std::vector<Labelled> by_label_;
  std::map<int, int> delivered_;  // by the poll in progress, if its batch is full
  Micros wall_offset_{};
  Micros lowest_since_poll_{};
  Micros highest_since_poll_{};
};

}  // namespace ae::properties::checker
