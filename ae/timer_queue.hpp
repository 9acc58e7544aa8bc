#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ae/callback.hpp"
#include "ae/deadline_index.hpp"
#include "ae/time.hpp"

namespace ae {

// Counts up from 0 in each loop and is never reused.
enum class TimerId : std::int64_t {};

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

  std::optional<Instant> earliest_deadline() {
    const Instant earliest = empty() ? never : deadlines_.earliest();
    return earliest == never ? std::nullopt : std::optional{earliest};
  }

  TimerId add(Instant deadline, TimerHandler&& handler, Finalizer&& finalizer) {
    if (timers_.size() == deadlines_.capacity()) {
      repack(std::max(deadlines_.capacity(), roomy_capacity()));
    }
    const TimerId id{next_id_++};
    deadlines_.set(timers_.size(), deadline);
    ids_.push_back(id);
    timers_.push_back({std::move(handler), std::move(finalizer), State::waiting});
    ++count_;
    return id;
  }

  bool cancel(TimerId id) {
    const auto position = find(id);
    if (!position) return false;
    State& state = timers_[*position].state;
    if (state == State::running) {
      state = State::cancelled_while_running;
    } else if (state == State::waiting) {
      const TimerHandler released = std::move(timers_[*position].handler);
      end(*position);
    } else {
      return false;
    }
    return true;
  }

  bool reschedule(TimerId id, Instant deadline) {
    const auto position = find(id);
    if (!position || !is_waiting(*position)) return false;
    deadlines_.set(*position, deadline);
    return true;
  }

  void make_all_due() {
    constexpr Instant long_ago = DeadlineIndex::at_once + Duration{1};
    for (std::size_t position = 0; position < timers_.size(); ++position) {
      if (is_waiting(position)) deadlines_.set(position, long_ago);
    }
  }

  // A pass starts above the newest timer, so it never meets one created after it began.
  [[nodiscard]] Cursor above_newest() const { return {TimerId{next_id_}, timers_.size()}; }

  // Moves to the next older timer that is due or has ended.
  bool advance(Cursor& cursor, Instant now) {
    const auto position = deadlines_.last_due_before(locate(cursor), now);
    if (position) cursor = {ids_[*position], *position};
    return position.has_value();
  }

  [[nodiscard]] bool has_ended(Cursor cursor) const {
    return timers_[cursor.position].state == State::ended;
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
    Timer& timer = timers_[cursor.position];
    timer.state = State::running;
    deadlines_.set(cursor.position, never);
    return std::move(timer.handler);
  }

  // Re-arms the timer, taking `handler` back, or ends it.
  void finish(Cursor cursor, TimerHandler& handler, std::optional<Instant> deadline) {
    const std::size_t position = locate(cursor);
    Timer& timer = timers_[position];
    if (!deadline || timer.state == State::cancelled_while_running) return end(position);
    timer.state = State::waiting;
    timer.handler = std::move(handler);
    deadlines_.set(position, *deadline);
  }

  // Returns the memory of a burst that has passed.
  void trim() {
    if (deadlines_.capacity() <= std::max(retained_capacity, 4 * roomy_capacity())) return;
    repack(roomy_capacity());
    ids_.shrink_to_fit();
    timers_.shrink_to_fit();
    deadlines_.shrink_to_fit();
  }

 private:
  static constexpr Instant never = DeadlineIndex::never;
  static constexpr std::size_t smallest_capacity = 64;
  static constexpr std::size_t retained_capacity = 4096;  // below this, allocating costs more

  enum class State : std::uint8_t { waiting, running, cancelled_while_running, ended, forgotten };

  struct Timer {
    TimerHandler handler;
    Finalizer finalizer;
    State state;
  };

  // Reads the deadline rather than the state, so that rescheduling touches one cache line.
  [[nodiscard]] bool is_waiting(std::size_t position) const {
    return deadlines_[position] != never && deadlines_[position] != DeadlineIndex::at_once;
  }

  // The position of the first timer that is not older than `id`.
  [[nodiscard]] std::size_t lower_bound(TimerId id) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(ids_, id) - ids_.begin());
  }

  [[nodiscard]] std::optional<std::size_t> find(TimerId id) const {
    const auto number = static_cast<std::int64_t>(id);
    if (number >= next_id_) return std::nullopt;
    if (number >= consecutive_from_) {
      return timers_.size() - static_cast<std::size_t>(next_id_ - number);
    }
    const std::size_t position = lower_bound(id);
    return position < ids_.size() && ids_[position] == id ? std::optional{position} : std::nullopt;
  }

  [[nodiscard]] std::size_t locate(Cursor cursor) const {
    if (cursor.id == TimerId{next_id_}) return timers_.size();
    const bool unmoved = cursor.position < ids_.size() && ids_[cursor.position] == cursor.id;
    return unmoved ? cursor.position : lower_bound(cursor.id);
  }

  // Deletion is lazy only for the finalizer's sake.
  void end(std::size_t position) {
    if (!timers_[position].finalizer) return forget(position);
    timers_[position].state = State::ended;
    deadlines_.set(position, DeadlineIndex::at_once);
    ++ended_;
  }

  void forget(std::size_t position) {
    timers_[position].state = State::forgotten;
    deadlines_.set(position, never);
    --count_;
  }

  // Half empty, so that the additions before the next repack pay for it.
  [[nodiscard]] std::size_t roomy_capacity() const {
    return std::max(smallest_capacity, std::bit_ceil(2 * count_));
  }

  // Closes the gaps that forgotten timers left.
  void repack(std::size_t capacity) {
    ids_.reserve(capacity);
    timers_.reserve(capacity);
    deadlines_.reserve(capacity);
    std::size_t kept = 0;
    for (std::size_t position = 0; position < timers_.size(); ++position) {
      if (timers_[position].state == State::forgotten) {
        consecutive_from_ =
            std::max(consecutive_from_, static_cast<std::int64_t>(ids_[position]) + 1);
        continue;
      }
      if (kept != position) {
        ids_[kept] = ids_[position];
        timers_[kept] = std::move(timers_[position]);
        deadlines_.move(position, kept);
      }
      ++kept;
    }
    ids_.resize(kept);
    timers_.resize(kept);
    deadlines_.rebuild(kept, capacity);
  }

  std::vector<TimerId> ids_;  // ascending; these three are parallel
  std::vector<Timer> timers_;
  DeadlineIndex deadlines_;
  std::int64_t next_id_ = 0;
  std::int64_t consecutive_from_ = 0;  // every id from this one on still has its position
  std::size_t count_ = 0;              // not forgotten
  std::size_t ended_ = 0;
};

}  // namespace ae
