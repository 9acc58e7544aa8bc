#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "ae/callback.hpp"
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
    statuses_[ids_.size()] = {State::waiting, finalizer || handler.needs_destroying()};
    timers_.emplace_back(std::move(handler), std::move(finalizer));  // the last step that can fail
    deadlines_.set(ids_.size(), deadline);
    ++count_;
    return ids_.append();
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
      const TimerHandler released = std::move(timers_[position].handler);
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
    for (std::size_t position = 0; position < timers_.size(); ++position) {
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
    Timer released = std::move(timers_[cursor.position]);
    forget(cursor.position);
    return std::move(released.finalizer);
  }

  // Lends out the handler. Until `finish`, the timer is invisible to nested passes.
  TimerHandler start(Cursor cursor) {
    statuses_[cursor.position].state = State::running;
    deadlines_.clear(cursor.position);
    return std::move(timers_[cursor.position].handler);
  }

  // Re-arms the timer, taking `handler` back, or ends it.
  void finish(Cursor cursor, TimerHandler& handler, std::optional<Instant> deadline) {
    const std::size_t position = locate(cursor);
    State& state = statuses_[position].state;
    if (!deadline || state == State::cancelled_while_running) return end(position);
    state = State::waiting;
    timers_[position].handler = std::move(handler);
    deadlines_.set(position, *deadline);
  }

  // Returns the memory of a burst that has passed.
  void trim() {
    const std::size_t capacity = deadlines_.capacity();
    if (capacity <= retained_capacity || capacity < 16 * count_) return;
    repack(roomy_capacity());
    ids_.shrink_to_fit();
    timers_.shrink_to_fit();
    statuses_.shrink_to_fit();
    deadlines_.shrink_to_fit();
  }

  void check_invariants() const {
    ids_.check_invariants();
    deadlines_.check_invariants();
    check_invariant(timers_.size() == ids_.size() && ids_.size() <= capacity() &&
                        statuses_.size() == capacity(),
                    "the timers' arrays are parallel");
    std::size_t count = 0;
    std::size_t ended = 0;
    for (std::size_t position = 0; position < timers_.size(); ++position) {
      check_invariants_of(position);
      if (statuses_[position].state != State::forgotten) ++count;
      if (statuses_[position].state == State::ended) ++ended;
    }
    check_invariant(count == count_ && ended == ended_, "the timers are counted");
    for (std::size_t position = timers_.size(); position < capacity(); ++position) {
      check_invariant(deadlines_[position] == never, "only a timer has a deadline");
    }
  }

 private:
  static constexpr Instant never = DeadlineIndex::never;
  static constexpr std::size_t smallest_capacity = 64;
  static constexpr std::size_t retained_capacity = 4096;  // below this, allocating costs more

  enum class State : std::uint8_t { waiting, running, cancelled_while_running, ended, forgotten };

  struct Timer {
    Timer(TimerHandler&& on_due, Finalizer&& on_end)
        : handler(std::move(on_due)), finalizer(std::move(on_end)) {}

    TimerHandler handler;
    Finalizer finalizer;
  };

  // Kept apart from the timer, so that most cancellations need not fetch it from memory.
  struct Status {
    State state;
    bool needs_cleanup;  // it has a finalizer, or a handler with a destructor
  };

  // Reads the deadline rather than the state, so that rescheduling touches one cache line.
  [[nodiscard]] bool is_waiting(std::size_t position) const {
    return deadlines_[position] != never && deadlines_[position] != DeadlineIndex::at_once;
  }

  [[nodiscard]] std::size_t locate(Cursor cursor) const {
    if (cursor.position < ids_.size() && ids_[cursor.position] == cursor.id) return cursor.position;
    return cursor.id == ids_.next() ? ids_.size() : ids_.lower_bound(cursor.id);
  }

  // Deletion is lazy only for the finalizer's sake.
  void end(std::size_t position) {
    if (!timers_[position].finalizer) return forget(position);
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
    ids_.reserve(capacity);
    timers_.reserve(capacity);
    statuses_.reserve(capacity);
    deadlines_.reserve(capacity);
    repack(capacity);
  }

  // Closes the gaps that forgotten timers left.
  void repack(std::size_t capacity) {
    std::size_t kept = 0;
    for (std::size_t position = 0; kept < count_; ++position) {
      if (statuses_[position].state == State::forgotten) continue;
      if (kept != position) {
        ids_.move(position, kept);
        timers_[kept] = std::move(timers_[position]);
        statuses_[kept] = statuses_[position];
        deadlines_.move(position, kept);
      }
      ++kept;
    }
    ids_.rebuild(kept, capacity);
    timers_.erase(timers_.begin() + static_cast<std::ptrdiff_t>(kept), timers_.end());
    statuses_.resize(capacity);
    deadlines_.rebuild(kept, capacity);
  }

  void check_invariants_of(std::size_t position) const {
    const auto& [handler, finalizer] = timers_[position];
    const auto [state, needs_cleanup] = statuses_[position];
    check_invariant(is_waiting(position) == (state == State::waiting),
                    "a timer has a deadline exactly when it is waiting");
    check_invariant((deadlines_[position] == DeadlineIndex::at_once) == (state == State::ended),
                    "a pass meets every timer that has ended");
    if (state == State::waiting) {
      check_invariant(handler && needs_cleanup == (finalizer || handler.needs_destroying()),
                      "a waiting timer has a handler, and knows whether it needs cleaning up");
    } else if (state == State::ended) {
      check_invariant(finalizer && !handler, "a timer that has ended has only its finalizer");
    } else if (state == State::forgotten) {
      check_invariant(!finalizer && !handler.needs_destroying(), "a forgotten timer owns nothing");
    } else {
      check_invariant(!handler, "a running timer has lent out its handler");
    }
  }

  TimerIds ids_;  // these four are parallel
  std::vector<Timer> timers_;
  std::vector<Status> statuses_;
  DeadlineIndex deadlines_;
  std::size_t count_ = 0;  // not forgotten
  std::size_t ended_ = 0;
};

}  // namespace ae
