#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "ae/callback.hpp"
#include "ae/chunked_array.hpp"
#include "ae/deadline_index.hpp"
#include "ae/invariant.hpp"
#include "ae/time.hpp"
#include "ae/timer_ids.hpp"

namespace ae {

// A timer's handler answers with the delay until its next call, or with `no_more`.
using Again = std::optional<Delay>;
inline constexpr Again no_more = std::nullopt;

using TimerHandler = Callback<Again(TimerId)>;
using Finalizer = Callback<void()>;

// The timers in order of creation, which is the order that a pass walks backwards, with an index
// that lets the pass skip those that are not due. It calls no handler and reads no clock.
//
// Destroying a handler runs the destructors of its captures, which may call the loop. So handlers
// are moved out, and die only once the queue is consistent again.
class TimerQueue {
 public:
  // A place in a pass. It stays valid whatever the handlers do to the queue.
  struct Cursor {
    TimerId id;
    std::size_t position;  // a hint: repacking moves the timers
  };

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::size_t live_count() const { return count_ - ended_; }
  [[nodiscard]] bool has_finalizers_waiting() const { return ended_ > 0; }
  [[nodiscard]] std::size_t capacity() const { return deadlines_.capacity(); }

  std::optional<Instant> earliest_deadline() {
    const Instant earliest = empty() ? never : deadlines_.earliest();
    return earliest == never ? std::nullopt : std::optional{earliest};
  }

  TimerId add(Instant deadline, TimerHandler&& handler, Finalizer&& finalizer) {
    if (ids_.size() == deadlines_.capacity()) make_room();
    const std::size_t position = ids_.size();
    // A burst gets only the room that it uses. But timers that come and go will reach every
    // position, and a steady iteration must not allocate.
    const std::size_t room = has_gaps() ? capacity() : position + 1;
    if (handlers_.size() < room) handlers_.grow_to(room);
    if (finalizer) finalizers_.grow_to(room);
    const TimerId id = ids_.append();  // the last step that can fail

    statuses_[position] = {State::waiting, finalizer || handler.needs_destroying()};
    // What a forgotten timer left here owns nothing, so it need not be read, nor destroyed.
    std::construct_at(&handlers_[position], std::move(handler));
    if (finalizer) finalizers_[position] = std::move(finalizer);
    deadlines_.set(position, deadline);
    ++count_;
    return id;
  }

  bool cancel(TimerId id) {
    const auto position = ids_.find(id);
    if (position == TimerIds::absent) return false;
    auto& [state, needs_cleanup] = statuses_[position];
    if (state == State::running) {
      state = State::cancelled_while_running;
    } else if (state != State::waiting) {
      return false;
    } else if (needs_cleanup) {
      const TimerHandler released = std::move(handlers_[position]);
      end(position);
    } else {
      forget(position);
    }
    return true;
  }

  bool reschedule(TimerId id, Instant deadline) {
    const auto position = ids_.find(id);
    if (position == TimerIds::absent || !is_waiting(position)) return false;
    deadlines_.set(position, deadline);
    return true;
  }

  void make_all_due() {
    constexpr Instant long_ago = DeadlineIndex::at_once + Duration{1};
    for (std::size_t position = 0; position < ids_.size(); ++position) {
      if (is_waiting(position)) deadlines_.set(position, long_ago);
    }
  }

  // A pass starts above the newest timer, so it never meets one created after it began.
  [[nodiscard]] Cursor above_newest() const { return {ids_.next(), ids_.size()}; }

  // Moves to the next older timer that is due or has ended.
  bool advance(Cursor& cursor, Instant now) {
    const auto position = deadlines_.last_due_before(locate(cursor), now);
    if (position) cursor = {ids_[*position], *position};
    return position.has_value();
  }

  // The same, but only if that passes over no timer.
  bool step(Cursor& cursor, Instant now) const {
    const std::size_t end = locate(cursor);
    if (end == 0 || deadlines_[end - 1] > now) return false;
    cursor = {ids_[end - 1], end - 1};
    return true;
  }

  [[nodiscard]] bool has_ended(Cursor cursor) const {
    return statuses_[cursor.position].state == State::ended;
  }

  // Forgets the timer at the cursor, whether it has ended or not.
  Finalizer remove(Cursor cursor) {
    if (has_ended(cursor)) --ended_;
    const TimerHandler released = std::move(handlers_[cursor.position]);
    forget(cursor.position);
    return has_finalizer(cursor.position) ? std::move(finalizers_[cursor.position]) : Finalizer{};
  }

  // Lends out the handler. Until `finish`, the timer is invisible to nested passes.
  TimerHandler start(Cursor cursor) {
    statuses_[cursor.position].state = State::running;
    deadlines_.clear(cursor.position);
    return std::move(handlers_[cursor.position]);
  }

  // Re-arms the timer, taking `handler` back, or ends it.
  void finish(Cursor cursor, TimerHandler& handler, std::optional<Instant> deadline) {
    const std::size_t position = locate(cursor);
    State& state = statuses_[position].state;
    if (!deadline || state == State::cancelled_while_running) return end(position);
    state = State::waiting;
    handlers_[position] = std::move(handler);
    deadlines_.set(position, *deadline);
  }

  // Returns the memory of a burst that has passed.
  void trim() {
    if (capacity() <= retained_capacity || capacity() < 12 * count_) return;
    try {
      repack(roomy_capacity());
    } catch (const std::bad_alloc&) {
      return;  // the next pass tries again
    }
    ids_.shrink_to_fit();
    handlers_.shrink_to(capacity());
    finalizers_.shrink_to(capacity());
    statuses_.shrink_to_fit();
    deadlines_.shrink_to_fit();
  }

  void check_invariants() const {
    ids_.check_invariants();
    deadlines_.check_invariants();
    check_invariant(ids_.size() <= handlers_.size() && ids_.size() <= capacity() &&
                        statuses_.size() == capacity(),
                    "the timers' arrays are parallel");
    std::size_t count = 0;
    std::size_t ended = 0;
    for (std::size_t position = 0; position < ids_.size(); ++position) {
      check_invariants_of(position);
      if (statuses_[position].state != State::forgotten) ++count;
      if (statuses_[position].state == State::ended) ++ended;
    }
    check_invariant(count == count_ && ended == ended_, "the timers are counted");
    for (std::size_t position = ids_.size(); position < capacity(); ++position) {
      check_invariant(deadlines_[position] == never, "only a timer has a deadline");
    }
  }

 private:
  static constexpr Instant never = DeadlineIndex::never;
  static constexpr std::size_t smallest_capacity = 64;
  static constexpr std::size_t retained_capacity = 4096;  // below this, allocating costs more

  enum class State : std::uint8_t { waiting, running, cancelled_while_running, ended, forgotten };

  // Kept apart from the callbacks, so that most cancellations need not fetch them from memory.
  struct Status {
    State state;
    bool needs_cleanup;  // it has a finalizer, or a handler with a destructor
  };

  // Reads the deadline rather than the state, so that rescheduling touches one cache line.
  [[nodiscard]] bool is_waiting(std::size_t position) const {
    return deadlines_[position] != never && deadlines_[position] != DeadlineIndex::at_once;
  }

  [[nodiscard]] bool has_finalizer(std::size_t position) const {
    return position < finalizers_.size() && finalizers_[position];
  }

  [[nodiscard]] std::size_t locate(Cursor cursor) const {
    return ids_[cursor.position] == cursor.id ? cursor.position : ids_.lower_bound(cursor.id);
  }

  // Deletion is lazy only for the finalizer's sake.
  void end(std::size_t position) {
    if (!has_finalizer(position)) return forget(position);
    statuses_[position].state = State::ended;
    deadlines_.set(position, DeadlineIndex::at_once);
    ++ended_;
  }

  void forget(std::size_t position) {
    statuses_[position].state = State::forgotten;
    deadlines_.clear(position);
    --count_;
  }

  // Half empty, so that the additions before the next repack pay for it.
  [[nodiscard]] std::size_t roomy_capacity() const {
    return std::max(smallest_capacity, std::bit_ceil(2 * count_));
  }

  void make_room() {
    const std::size_t capacity = std::max(deadlines_.capacity(), roomy_capacity());
    if (capacity > TimerIds::absent) throw std::bad_alloc{};
    repack(capacity);
  }

  // If it fails, it has changed nothing.
  void repack(std::size_t capacity) {
    ids_.reserve(capacity);
    statuses_.reserve(capacity);
    deadlines_.reserve(capacity);

    if (has_gaps()) close_gaps();
    statuses_.resize(capacity);
    deadlines_.rebuild(count_, capacity);
  }

  // Forgotten timers leave them.
  [[nodiscard]] bool has_gaps() const { return count_ < ids_.size(); }

  void close_gaps() {
    std::size_t kept = 0;
    for (std::size_t position = 0; kept < count_; ++position) {
      if (statuses_[position].state == State::forgotten) continue;
      ids_.move(position, kept);
      if (kept != position) {
        handlers_[kept] = std::move(handlers_[position]);
        if (has_finalizer(position)) finalizers_[kept] = std::move(finalizers_[position]);
        statuses_[kept] = statuses_[position];
        deadlines_.move(position, kept);
      }
      ++kept;
    }
    ids_.rebuild(kept);
  }

  void check_invariants_of(std::size_t position) const {
    const TimerHandler& handler = handlers_[position];
    const bool finalizes = has_finalizer(position);
    const auto [state, needs_cleanup] = statuses_[position];
    check_invariant(is_waiting(position) == (state == State::waiting),
                    "a timer has a deadline exactly when it is waiting");
    check_invariant((deadlines_[position] == DeadlineIndex::at_once) == (state == State::ended),
                    "a pass meets every timer that has ended");
    if (state == State::waiting) {
      check_invariant(handler && needs_cleanup == (finalizes || handler.needs_destroying()),
                      "a waiting timer has a handler, and knows whether it needs cleaning up");
    } else if (state == State::ended) {
      check_invariant(finalizes && !handler, "a timer that has ended has only its finalizer");
    } else if (state == State::forgotten) {
      check_invariant(!finalizes && !handler.needs_destroying(), "a forgotten timer owns nothing");
    } else {
      check_invariant(!handler, "a running timer has lent out its handler");
    }
  }

  TimerIds ids_;  // these five are parallel
  ChunkedArray<TimerHandler> handlers_;
  ChunkedArray<Finalizer> finalizers_;  // grown only for a timer that has one
  std::vector<Status> statuses_;
  DeadlineIndex deadlines_;
  std::size_t count_ = 0;  // not forgotten
  std::size_t ended_ = 0;
};

}  // namespace ae
