#pragma once

#include <concepts>
#include <cstddef>
#include <new>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "ae/callback.hpp"
#include "ae/concepts.hpp"
#include "ae/file_table.hpp"
#include "ae/flags.hpp"
#include "ae/result.hpp"
#include "ae/time.hpp"
#include "ae/timer_queue.hpp"

namespace ae {

using Hook = Handler<void()>;

// The loop that SPEC.md describes. Start reading at run_once.
//
// Any callback may call any member function but the destructor. An exception from a callback
// abandons the iteration and leaves the loop usable: ready descriptors are reported again, due
// timers stay due, and a timer whose own handler threw has ended. Not thread-safe.
template <Poller P, Clock C>
class EventLoop {
 public:
  // `set_size` bounds descriptor values: 0 to set_size - 1 may be watched.
  EventLoop(P poller, C clock, int set_size)
      : poller_(std::move(poller)), clock_(std::move(clock)) {
    resize(set_size).or_throw("the set size of an event loop");
  }

  template <class System>
    requires std::constructible_from<P, System&> && std::constructible_from<C, System&>
  EventLoop(System& system, int set_size) : EventLoop(P{system}, C{system}, set_size) {}

  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  // Finalizers, and the destructors of what handlers captured, find the loop whole.
  ~EventLoop() {
    do {
      while (!timers_.empty()) finalize_all_timers();
      before_sleep({});
      after_sleep({});
      files_.clear();
    } while (!timers_.empty());
  }

  // ---- Running ----------------------------------------------------------------------------------

  // One iteration. Returns the number of ready descriptors plus the number of timers fired.
  Result<int> run_once(Run flags = Run::everything) {
    if (!has(flags, Run::events)) return 0;

    int processed = 0;
    const bool sleeps_for_timers = has(flags, Run::timers) && !has(flags, Run::dont_wait);
    if (!files_.empty() || sleeps_for_timers) {
      if (has(flags, Run::before_sleep) && before_sleep_) before_sleep_();

      const Batch batch{ready_, ++polls_};
      const Result<> polled = poll(flags);
      const std::size_t end = ready_.size();
      reading_is_fresh_ = false;

      // Even after a failure: programs release a lock in one hook and take it in the other.
      if (has(flags, Run::after_sleep) && after_sleep_) after_sleep_();
      if (!polled) return polled.error();

      if (has(flags, Run::files)) {
        for (std::size_t i = batch.begin; i < end; ++i) dispatch(ready_[i], batch.poll);
        processed += static_cast<int>(end - batch.begin);
      }
    }
    if (has(flags, Run::timers)) processed += run_timers();
    return processed;
  }

  // Iterates until `stop` is called or the poller fails.
  Result<> run() {
    stopping_ = false;
    while (!stopping_) {
      if (const auto iteration = run_once(); !iteration) return iteration.error();
    }
    return {};
  }

  // Lets the current iteration finish, sleep included.
  void stop() { stopping_ = true; }
  [[nodiscard]] bool stopping() const { return stopping_; }

  void before_sleep(Hook hook) { std::swap(before_sleep_, hook); }
  void after_sleep(Hook hook) { std::swap(after_sleep_, hook); }
  void set_dont_wait(bool dont_wait) { dont_wait_ = dont_wait; }

  // ---- Descriptors ------------------------------------------------------------------------------

  // Adds `mask` to what `fd` is watched for; `handler` serves the directions that `mask` names.
  Result<> watch(int fd, Mask mask, const FileHandler& handler) {
    if (fd < 0) return std::errc::bad_file_descriptor;
    if (fd >= set_size_) return std::errc::result_out_of_range;
    const Mask before = files_.mask(fd) & Mask::both;
    const Mask after = before | (mask & Mask::both);
    if (after == Mask::none) return std::errc::invalid_argument;
    if (has(mask, Mask::both) && !handler) return std::errc::invalid_argument;

    if (const auto changed = poller_.change(fd, before, after); !changed) return changed;
    try {
      files_.add(fd, mask, handler, polls_);
    } catch (...) {
      static_cast<void>(poller_.change(fd, after, before));
      throw;
    }
    return {};
  }

  // Call it before closing the descriptor.
  void unwatch(int fd, Mask mask = Mask::all) {
    const Mask before = files_.mask(fd);
    if (before == Mask::none) return;
    if (has(mask, Mask::writable)) mask |= Mask::barrier;
    const Mask after = when(has(before - mask, Mask::both), before - mask);

    // A refusal means that the descriptor is already closed, and nothing more can be done about it.
    if (has(before & mask, Mask::both)) {
      static_cast<void>(poller_.change(fd, before & Mask::both, after & Mask::both));
    }
    files_.reduce(fd, after);
  }

  [[nodiscard]] Mask watched(int fd) const { return files_.mask(fd); }
  [[nodiscard]] int set_size() const { return set_size_; }

  // Fails if a watched descriptor would no longer fit.
  Result<> resize(int set_size) {
    if (set_size < 0) return std::errc::invalid_argument;
    if (set_size <= files_.highest()) return std::errc::result_out_of_range;
    set_size_ = set_size;
    return {};
  }

  // ---- Timers -----------------------------------------------------------------------------------

  // `finalizer` runs once the timer has ended, in a timer pass or when the loop is destroyed.
  TimerId add_timer(Delay delay, TimerHandler handler, Finalizer finalizer = {}) {
    if (!handler) Result<>{std::errc::invalid_argument}.or_throw("a timer without a handler");
    return timers_.add(read_clock() + delay, std::move(handler), std::move(finalizer));
  }

  template <std::invocable F>
  TimerId after(Delay delay, F action) {
    return add_timer(delay, [action = std::move(action)](TimerId) mutable {
      action();
      return no_more;
    });
  }

  // Each period starts when `action` returns.
  template <std::invocable F>
  TimerId every(Delay period, F action) {
    return add_timer(period, [period, action = std::move(action)](TimerId) mutable -> Again {
      action();
      return period;
    });
  }

  // False if there is no such timer or it has already ended.
  bool cancel(TimerId id) { return timers_.cancel(id); }

  // Moves a waiting timer to `delay` after `now()`. False if it has ended or is running.
  bool reschedule(TimerId id, Delay delay) { return timers_.reschedule(id, now() + delay); }

  // Those that have not ended.
  [[nodiscard]] std::size_t timer_count() const { return timers_.live_count(); }

  // The cached time: a reading taken since the latest poll returned.
  Instant now() { return reading_is_fresh_ ? latest_reading_ : read_clock(); }

 private:
  // The entries of one poll. A nested call stacks its own above them.
  struct Batch {
    Batch(std::vector<Ready>& stack, PollNumber number)
        : entries(stack), begin(stack.size()), poll(number) {}
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() { entries.resize(begin); }

    std::vector<Ready>& entries;
    std::size_t begin;
    PollNumber poll;
  };

  Timeout timeout(Run flags) {
    if (has(flags, Run::dont_wait) || dont_wait_) return Duration::zero();
    if (!has(flags, Run::timers) || timers_.empty()) return forever;
    const Instant now = read_clock();
    if (const auto deadline = timers_.earliest_deadline()) return std::max(*deadline, now) - now;
    return timers_.has_finalizers_waiting() ? Timeout{Duration::zero()} : forever;
  }

  // Running out of memory is a failure like any other, so that after-sleep still runs.
  // Inlined, because each return that spans a system call is mispredicted.
  [[gnu::always_inline]] Result<> poll(Run flags) try {
    return poller_.poll(timeout(flags), ready_);
  } catch (const std::bad_alloc&) {
    return std::errc::not_enough_memory;
  }

  void dispatch(Ready entry, PollNumber poll) {
    const bool inverted = has(files_.mask(entry.fd), Mask::barrier);
    const bool first_ran = call_handler(entry, poll, inverted ? Mask::writable : Mask::readable);
    if (first_ran && files_[entry.fd].shares_handler) return;
    call_handler(entry, poll, inverted ? Mask::readable : Mask::writable);
  }

  // Looks the slot up afresh, because any earlier callback may have changed it.
  bool call_handler(Ready entry, PollNumber poll, Mask direction) {
    if (!has(entry.mask & files_.mask(entry.fd), direction)) return false;
    FileTable::Slot& slot = files_[entry.fd];
    if (poll <= slot.stale_up_to) return false;
    slot.stale_up_to = poll - 1;  // an outer call must not serve this descriptor again
    (direction == Mask::readable ? slot.reader : slot.writer)(entry.fd, entry.mask);
    return true;
  }

  // One pass, newest timer first.
  int run_timers() {
    int fired = 0;
    reading_is_fresh_ = false;
    for (auto cursor = timers_.above_newest(); advance(cursor);) {
      if (timers_.has_ended(cursor)) {
        timers_.remove(cursor)();
        reading_is_fresh_ = false;
      } else {
        fire(cursor);
        ++fired;
      }
    }
    timers_.trim();
    return fired;
  }

  // Time moves on during callbacks, so no timer is passed over on a reading from before the latest.
  // But on a steady clock what was due is still due, and a reading costs more than a firing.
  bool advance(TimerQueue::Cursor& cursor) {
    if (timers_.empty()) return false;
    return (C::is_steady && timers_.step(cursor, latest_reading_)) ||
           timers_.advance(cursor, now());
  }

  void fire(TimerQueue::Cursor cursor) {
    TimerHandler handler = timers_.start(cursor);
    Again again;
    try {
      again = handler(cursor.id);
    } catch (...) {
      timers_.finish(cursor, handler, std::nullopt);
      throw;
    }
    reading_is_fresh_ = false;
    timers_.finish(cursor, handler, again ? std::optional{now() + *again} : std::nullopt);
  }

  void finalize_all_timers() {
    constexpr Instant end_of_time = Instant::max() - Duration{1};
    for (auto cursor = timers_.above_newest(); timers_.advance(cursor, end_of_time);) {
      if (Finalizer finalizer = timers_.remove(cursor)) finalizer();
    }
  }

  // Every reading passes through here, so no backward step that can be seen is missed.
  Instant read_clock() {
    const Instant now = clock_.now();
    if constexpr (!C::is_steady) {
      if (now < latest_reading_) timers_.make_all_due();
    }
    latest_reading_ = now;
    reading_is_fresh_ = true;
    return now;
  }

  P poller_;
  C clock_;
  FileTable files_;
  TimerQueue timers_;
  std::vector<Ready> ready_;
  Hook before_sleep_;
  Hook after_sleep_;
  Instant latest_reading_ = Instant::min();
  PollNumber polls_ = 0;
  int set_size_ = 0;
  bool reading_is_fresh_ = false;
  bool dont_wait_ = false;
  bool stopping_ = false;
};

}  // namespace ae
