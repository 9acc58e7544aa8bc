#pragma once

#include <algorithm>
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
#include "ae/invariant.hpp"
#include "ae/result.hpp"
#include "ae/shared.hpp"
#include "ae/time.hpp"
#include "ae/timer_queue.hpp"

namespace ae {

using Hook = Handler<void()>;

// The loop that SPEC.md describes. Start reading at run_once.
//
// Any callback may call any member function but the destructor. An exception from a callback
// abandons the iteration and leaves the loop usable: ready descriptors are reported again, due
// timers stay due, and a timer whose own handler threw has ended.
//
// Not thread-safe. Only libae names another H, with which other threads may watch, unwatch and
// stop: see FileTable.
template <Poller P, Clock C, class H = FileHandler>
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

  // LIFE-4, LIFE-5: finalizers, and the destructors of what handlers captured, find the loop whole.
  // They may add timers in their turn.
  ~EventLoop() {
    if (is_debug_build) check_invariants();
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
    if (is_debug_build) check_invariants_now_and_then();
    if (!has(flags, Run::events)) return 0;  // ITER-1

    int processed = 0;
    // ITER-2: with no descriptor and no sleep to take, a poll would be a wasted system call.
    const bool sleeps_for_timers = has(flags, Run::timers) && !has(flags, Run::dont_wait);
    if (!files_.empty() || sleeps_for_timers) {
      // HOOK-3: before the timeout is computed, because the hook may add a timer, or take long.
      if (has(flags, Run::before_sleep) && before_sleep_) before_sleep_();

      polls_ = polls_.get() + 1;
      const Batch batch{ready_, polls_.get()};
      const Result<> polled = poll(flags);
      const std::size_t end = ready_.size();
      reading_is_fresh_ = false;

      // HOOK-2, ITER-9: even after a failure, because programs release a lock in one hook and take
      // it in the other.
      if (has(flags, Run::after_sleep) && after_sleep_) after_sleep_();
      if (!polled) return polled.error();

      // ITER-4: a caller that asks for timers alone is not prepared for its handlers to run.
      if (has(flags, Run::files)) {
        for (std::size_t i = batch.begin; i < end; ++i) dispatch(ready_[i], batch.poll);
        processed += static_cast<int>(end - batch.begin);  // ITER-6: entries, not calls
      }
    }
    // ITER-3, ITER-5: last, so that a handler can cancel the timeout of what has just arrived.
    if (has(flags, Run::timers)) processed += run_timers();
    return processed;
  }

  // Iterates until `stop` is called or the poller fails.
  Result<> run() {
    stopping_ = false;  // LIFE-1: so that a stopped loop can be run again
    while (!stopping()) {
      if (const auto iteration = run_once(); !iteration) return iteration.error();
    }
    return {};
  }

  // LIFE-2: the current iteration finishes, sleep included.
  void stop() { stopping_ = true; }
  [[nodiscard]] bool stopping() const { return stopping_.get(); }

  // Swapped, so that the old hook is destroyed once the new one is in place.
  void before_sleep(Hook hook) { std::swap(before_sleep_, hook); }
  void after_sleep(Hook hook) { std::swap(after_sleep_, hook); }
  void set_dont_wait(bool dont_wait) { dont_wait_ = dont_wait; }

  // ---- Descriptors ------------------------------------------------------------------------------

  // Adds `mask` to what `fd` is watched for; `handler` serves the directions that `mask` names.
  Result<> watch(int fd, Mask mask, const H& handler) {
    return watch(fd, mask, handler, [] {});
  }

  // The same, calling `accepted` once the kernel has agreed and before the handler can be called.
  Result<> watch(int fd, Mask mask, const H& handler, std::invocable auto accepted) {
    if (fd < 0) return std::errc::bad_file_descriptor;           // FILE-8
    if (fd >= set_size_) return std::errc::result_out_of_range;  // FILE-2
    const Mask before = files_.mask(fd) & Mask::both;
    const Mask after = before | (mask & Mask::both);
    // FILE-10: the kernel would report a hang-up that no handler could clear.
    if (after == Mask::none) return std::errc::invalid_argument;
    if (has(mask, Mask::both) && !handler) return std::errc::invalid_argument;

    // FILE-3: the kernel is asked first, so that its refusal leaves the slot as it was.
    if (const auto changed = poller_.change(fd, before, after); !changed) return changed;
    try {
      accepted();
      files_.add(fd, mask, handler, polls_.get());
    } catch (...) {
      static_cast<void>(poller_.change(fd, after, before));
      throw;
    }
    return {};
  }

  // Call it before closing the descriptor.
  void unwatch(int fd, Mask mask = Mask::all) {
    const Mask before = files_.mask(fd);
    if (before == Mask::none) return;  // FILE-8, FILE-11
    // FILE-7: the barrier belongs to the pending write, and the next write may not want it.
    if (has(mask, Mask::writable)) mask |= Mask::barrier;
    // FILE-9: a barrier with no direction would keep the slot occupied.
    const Mask after = has(before - mask, Mask::both) ? before - mask : Mask::none;

    // POLLER-1: an interest left in the kernel would make the loop spin. A refusal means that the
    // descriptor is already closed, and nothing more can be done about it.
    if (has(before & mask, Mask::both)) {
      static_cast<void>(poller_.change(fd, before & Mask::both, after & Mask::both));
    }
    files_.reduce(fd, after);
  }

  [[nodiscard]] Mask watched(int fd) const { return files_.mask(fd); }
  [[nodiscard]] int set_size() const { return set_size_; }

  // SET-4: fails if a watched descriptor would no longer fit.
  Result<> resize(int set_size) {
    if (set_size < 0) return std::errc::invalid_argument;
    if (set_size <= files_.highest()) return std::errc::result_out_of_range;
    set_size_ = set_size;
    return {};
  }

  // ---- Timers -----------------------------------------------------------------------------------

  // `finalizer` runs once the timer has ended, in a timer pass or when the loop is destroyed.
  TimerId add_timer(Delay delay, TimerHandler handler, Finalizer finalizer = {}) {
    require_callable(handler);
    // TIME-3: from a fresh reading. The cached one is older, so the timer would fire early.
    return timers_.add(read_clock() + delay, std::move(handler), std::move(finalizer));
  }

  template <std::invocable F>
  TimerId after(Delay delay, F action) {
    require_callable(action);
    return add_timer(delay, [action = std::move(action)](TimerId) mutable {
      action();
      return no_more;
    });
  }

  // Each period starts when `action` returns.
  template <std::invocable F>
  TimerId every(Delay period, F action) {
    require_callable(action);
    return add_timer(period, [period, action = std::move(action)](TimerId) mutable -> Again {
      action();
      return period;
    });
  }

  // False if there is no such timer or it has already ended (TIME-11). FINAL-2: the finalizer waits
  // for a pass, because the caller may still be using what it frees.
  bool cancel(TimerId id) { return timers_.cancel(id); }

  // Moves a waiting timer to `delay` after `now()`. False if it has ended or is running.
  bool reschedule(TimerId id, Delay delay) { return timers_.reschedule(id, now() + delay); }

  // Those that have not ended.
  [[nodiscard]] std::size_t timer_count() const { return timers_.live_count(); }

  // The cached time: a reading taken since the latest poll returned.
  Instant now() { return reading_is_fresh_ ? latest_reading_ : read_clock(); }

  // Aborts with a message if the file table or the timers are inconsistent. It visits them all.
  void check_invariants() const {
    files_.check_invariants();
    timers_.check_invariants();
    check_invariant(files_.highest() < set_size_, "every watched descriptor is within the set");
  }

 private:
  using Slot = typename FileTable<H>::Slot;

  // The entries of one poll. NEST-2: a nested call stacks its own above them, and so loses none.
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
    if (has(flags, Run::dont_wait) || dont_wait_) return Duration::zero();  // SLEEP-1, HOOK-4
    if (!has(flags, Run::timers) || timers_.empty()) return forever;        // SLEEP-4
    // CLOCK-4: the clock before the deadlines, because a backward step makes them all due.
    const Instant now = read_clock();
    // SLEEP-2, SLEEP-5: until the earliest timer that has not ended.
    if (const auto deadline = timers_.earliest_deadline()) return std::max(*deadline, now) - now;
    // SLEEP-6, SLEEP-7: none is waiting. Blocking would put a finalizer off for ever.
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
    Slot* const slot = files_.find(entry.fd);
    if (slot == nullptr) return;  // the thread that is registering it has yet to make the slot

    // DISP-3: reading comes first, so that a reply can leave in the iteration of its request.
    // DISP-4: the barrier puts writing first, so that a reply waits for the next before-sleep,
    // where a server syncs its log.
    const bool inverted = has(slot->mask.get(), Mask::barrier);
    const Mask first = inverted ? Mask::writable : Mask::readable;
    const Mask second = inverted ? Mask::readable : Mask::writable;
    const bool first_ran = call_handler(*slot, entry, poll, first);
    // DISP-5: a handler that serves both directions has been told of both.
    if (first_ran && slot->shares_handler.get()) return;
    call_handler(*slot, entry, poll, second);
  }

  bool call_handler(Slot& slot, Ready entry, PollNumber poll, Mask direction) {
    // DISP-2, DISP-6: the mask as it is now. An earlier callback may have deleted the direction,
    // and freed what its handler uses.
    if (!has(entry.mask & slot.mask.get(), direction)) return false;
    // DISP-10, NEST-2: since this poll the number has been reused, or a nested call has served it.
    if (poll <= slot.stale_up_to.get()) return false;
    slot.stale_up_to = poll - 1;  // the polls of any outer calls
    const H& handler = direction == Mask::readable ? slot.reader : slot.writer;
    handler(entry.fd, entry.mask);  // DISP-7
    return true;
  }

  // One pass, from the newest timer to the oldest. The cursor never turns back, so no timer fires
  // twice (TIME-6), and one that a callback creates waits for the next pass (TIME-7). Otherwise a
  // timer with no delay could keep the loop from ever polling again.
  int run_timers() {
    int fired = 0;
    reading_is_fresh_ = false;  // TIME-4: what fell due during the handlers fires in this pass
    for (auto cursor = timers_.above_newest(); advance(cursor);) {
      if (timers_.has_ended(cursor)) {
        // TIME-10, FINAL-3: the second half of lazy deletion. NEST-5: the timer is removed first,
        // so that a pass nested in its finalizer does not meet it.
        Finalizer finalizer = timers_.remove(cursor);
        finalizer();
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
    if (C::is_steady && timers_.step(cursor, latest_reading_)) return true;
    return timers_.advance(cursor, now());
  }

  void fire(TimerQueue::Cursor cursor) {
    // NEST-3, NEST-4: while it runs, a nested pass neither fires it nor finalizes it.
    TimerHandler handler = timers_.start(cursor);
    Again again;
    try {
      again = handler(cursor.id);
    } catch (...) {
      timers_.finish(cursor, handler, std::nullopt);
      throw;
    }
    // TIME-8: a period starts when the handler returns, so a slow one is not due again at once.
    reading_is_fresh_ = false;
    timers_.finish(cursor, handler, again ? std::optional{now() + *again} : std::nullopt);
  }

  void finalize_all_timers() {
    constexpr Instant end_of_time = Instant::max() - Duration{1};
    for (auto cursor = timers_.above_newest(); timers_.advance(cursor, end_of_time);) {
      if (Finalizer finalizer = timers_.remove(cursor)) finalizer();
    }
  }

  // CLOCK-2: when a wall clock steps back, every deadline recedes by as much. Firing early does
  // less harm than stalling for that long, so every timer falls due. CLOCK-3: all readings pass
  // through here, so no step that can be seen is missed.
  Instant read_clock() {
    const Instant now = clock_.now();
    if constexpr (!C::is_steady) {
      if (now < latest_reading_) timers_.make_all_due();
    }
    latest_reading_ = now;
    reading_is_fresh_ = true;
    return now;
  }

  static void require_callable(const auto& callable) {
    if (!is_null(callable)) return;
    throw std::system_error(std::make_error_code(std::errc::invalid_argument),
                            "a timer without a handler");
  }

  // A small loop is checked at every iteration. A large one is checked less often, so that the cost
  // for each iteration stays the same.
  void check_invariants_now_and_then() {
    constexpr std::size_t entries_per_iteration = 128;
    ++unchecked_iterations_;
    if (unchecked_iterations_ * entries_per_iteration < files_.extent() + timers_.capacity())
      return;
    unchecked_iterations_ = 0;
    check_invariants();
  }

  P poller_;
  C clock_;
  FileTable<H> files_;
  TimerQueue timers_;
  std::vector<Ready> ready_;
  Hook before_sleep_;
  Hook after_sleep_;
  Instant latest_reading_ = Instant::min();
  Shared<PollNumber> polls_;
  std::size_t unchecked_iterations_ = 0;
  int set_size_ = 0;
  bool reading_is_fresh_ = false;
  bool dont_wait_ = false;
  Shared<bool> stopping_;
};

}  // namespace ae
