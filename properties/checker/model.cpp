#include "properties/checker/model.hpp"

#include <algorithm>
#include <concepts>
#include <ranges>
#include <utility>

namespace ae::properties::checker {
namespace {

// Beyond the reach of any scenario, and far from overflow.
constexpr Micros far = std::chrono::years{50'000};

// In a vector that is sorted by the key. Keys are mostly consecutive, so a guess saves the search.
template <class Item, std::integral Key>
const Item* find_sorted(const std::vector<Item>& items, Key Item::* key, Key wanted) {
  if (items.empty()) return nullptr;
  const auto guess = static_cast<std::size_t>(wanted) - static_cast<std::size_t>(items[0].*key);
  if (guess < items.size() && items[guess].*key == wanted) return &items[guess];
  const auto found = std::ranges::lower_bound(items, wanted, {}, key);
  return found != items.end() && (*found).*key == wanted ? &*found : nullptr;
}

}  // namespace

// ---- Questions ----------------------------------------------------------------------------------

Entry entry_for(const Slot& slot) {
  const Readiness& truth = slot.truth;
  const bool troubled = truth.hang_up || truth.error;
  Entry entry{.fd = slot.fd};
  entry.ready = slot.mask & (only_if(truth.in, readable) | only_if(truth.out, writable));
  entry.allowed = entry.ready | only_if(troubled, directions);
  entry.owed =
      entry.ready | (slot.mask & (only_if(troubled, readable) | only_if(truth.error, writable)));
  entry.certain = entry.owed != 0;
  entry.repeated = entry.ready & slot.reported;
  return entry;
}

const Entry* Iteration::entry(int fd) const { return find_sorted(batch, &Entry::fd, fd); }
Entry* Iteration::entry(int fd) { return const_cast<Entry*>(std::as_const(*this).entry(fd)); }

const Slot& Model::slot(int fd) const {
  static constexpr Slot empty{};
  const Slot* const found = find_sorted(slots, &Slot::fd, fd);
  return found == nullptr ? empty : *found;
}

Slot& Model::slot_to_change(int fd) {
  if (const Slot* found = find_sorted(slots, &Slot::fd, fd)) return *const_cast<Slot*>(found);
  return *slots.insert(std::ranges::upper_bound(slots, fd, {}, &Slot::fd), {.fd = fd});
}

int Model::highest_registered() const {
  for (const Slot& slot : slots | std::views::reverse) {
    if (slot.mask != 0) return slot.fd;
  }
  return -1;
}

const Timer* Model::timer_labelled(int label) const {
  const Labelled* const found = find_sorted(by_label_, &Labelled::label, label);
  return found == nullptr ? nullptr : &timers[found->index];
}

// Ids increase, or else TIME-1 has ended the reading of the trace.
const Timer* Model::timer_with_id(std::int64_t id) const {
  return find_sorted(timers, &Timer::id, id);
}

bool Model::is_in_a_batch() const {
  return std::ranges::any_of(iterations, &Iteration::is_in_batch);
}

bool Model::is_inside_a_finalizer() const {
  return std::ranges::any_of(stack, [](const auto& frame) {
    return std::get_if<Finalized>(std::get_if<Entered>(&frame)) != nullptr;
  });
}

// So recently that a loop which deletes lazily may still hold it.
bool Model::was_ended_recently(const Timer& timer) const {
  return timer.ended && (*timer.ended > latest_finished_pass || timer.running > 0);
}

int Model::direction_of(const FileCalled& call, const Entry& entry) const {
  const Slot& current = slot(call.fd);
  const bool inverted = entry.served == 0 ? any(current.mask, barrier) : entry.inverted;
  const int open = current.mask & call.mask & ~entry.served;
  for (const int direction : {inverted ? writable : readable, inverted ? readable : writable}) {
    if (any(open, direction) && current.handler(direction) == call.handler) return direction;
  }
  return 0;
}

// ---- Time ---------------------------------------------------------------------------------------

void Model::advance_to(Micros time) {
  ++tick;
  monotonic = time;
  now = dialect.wall_clock ? monotonic + wall_offset_ : monotonic;
  lowest_since_poll_ = std::min(lowest_since_poll_, now);
  highest_since_poll_ = std::max(highest_since_poll_, now);
}

void Model::apply(const WallClockSet& set) {
  const Micros back = dialect.wall_clock ? wall_offset_ - set.offset : Micros::zero();
  wall_offset_ = set.offset;
  advance_to(monotonic);
  if (back <= Micros::zero()) return;
  latest_backward_step = tick;
  for (Timer& timer : timers) {
    timer.may_be_reset = tick;
    // A loop that does not reset it may still move it with the clock.
    timer.earliest = std::max(timer.earliest - back, -far);
    timer.exact = std::max(timer.exact - back, -far);
  }
}

void Model::arm(Timer& timer, Millis delay, Timer::ArmedBy by) {
  const bool cached = by == Timer::ArmedBy::rescheduling;
  const Micros from = cached ? lowest_since_poll_ : now;
  const Micros length = std::clamp(delay, Millis::zero(), duration_cast<Millis>(far));
  timer.may_be_reset.reset();
  if (latest_backward_step > latest_outermost_pass) timer.may_be_reset = latest_backward_step;
  timer.exact = from + length;
  timer.earliest = timer.exact - from % dialect.resolution;
  timer.latest = (cached ? highest_since_poll_ : now) + length;
  timer.known_reading = from;
  timer.armed_by = by;
  timer.armed = tick;
}

// ---- Calls --------------------------------------------------------------------------------------

void Model::apply(const Done<Create>& done) {
  size = done.call.size;
  latest_pass_reading = lowest_since_poll_ = highest_since_poll_ = now;
}

void Model::apply(const Happened& happened) {
  if (happened.step.op == Op::refuse) refusal_asked_at = step;
  if (happened.step.op == Op::break_poller) kernel_broken_at = step;
}

void Model::apply(const Refused& refused) { refusal = refused.error; }
void Model::apply(const DescriptorsSeen& seen) { own_descriptors = seen; }
void Model::apply(const Destroy& /*call*/) { destroying = true; }
void Model::apply(const Main& /*call*/) { stop_requested = false; }
void Model::apply(const Stop& /*call*/) { stop_requested = true; }
void Model::apply(const SetDontWait& call) { dont_wait = call.on; }

void Model::apply(const SetHook& call) {
  (call.which == Sleep::before ? has_before_sleep : has_after_sleep) = call.on;
}

void Model::apply(const Done<Resize>& done) {
  if (done.value == ae_ok) size = done.call.size;
}

void Model::apply(const Done<Watch>& done) {
  const Watch& call = done.call;
  if (done.value != ae_ok || call.fd < 0) return;
  Slot& changed = slot_to_change(call.fd);
  if (!any(changed.mask | call.mask, directions)) return;
  changed.mask |= call.mask;
  changed.data = call.data;
  if (any(call.mask, readable)) changed.reader = call.handler;
  if (any(call.mask, writable)) changed.writer = call.handler;
}

void Model::apply(const Unwatch& call) {
  if (slot(call.fd).mask == 0) return;
  Slot& changed = slot_to_change(call.fd);
  const int deleted = changed.mask & call.mask & directions;
  changed.mask &= ~(call.mask | only_if(any(call.mask, writable), barrier));
  if (!any(changed.mask, directions)) changed.mask = changed.data = 0;
  changed.reported &= ~deleted;
  for (Iteration& open : iterations) {
    if (Entry* entry = open.entry(call.fd)) {
      entry->deleted |= deleted;
      entry->owed &= ~deleted;
      entry->emptied |= changed.mask == 0;
    }
  }
}

void Model::apply(const Done<AddTimer>& done) {
  if (done.value < 0) return;
  const int label = done.call.label;
  by_label_.insert(std::ranges::upper_bound(by_label_, label, {}, &Labelled::label),
                   {label, timers.size()});
  timers.push_back({.label = label,
                    .id = done.value,
                    .has_finalizer = done.call.has_finalizer,
                    .created = tick});
  arm(timers.back(), done.call.delay, Timer::ArmedBy::creation);
}

void Model::apply(const Cancel& call) {
  Timer* timer = find(timer_with_id(call.id));
  if (timer != nullptr && !timer->ended) timer->ended = tick;
}

void Model::apply(const Done<Reschedule>& done) {
  Timer* timer = find(timer_with_id(done.call.id));
  if (timer != nullptr && done.value == ae_ok) {
    arm(*timer, done.call.delay, Timer::ArmedBy::rescheduling);
  }
}

// ---- An iteration -------------------------------------------------------------------------------

void Model::enter(Phase phase) {
  iterations.back().phase = std::max(iterations.back().phase, phase);
}

void Model::apply(const IterationBegan& began) {
  Iteration next{.flags = began.flags, .in_main = began.in_main};
  next.must_poll =
      next.has(all_events) &&
      (highest_registered() >= 0 || (next.has(time_events) && !next.has(properties::dont_wait)));
  next.may_poll = next.must_poll || (next.has(all_events) && dialect.watches_own_descriptor);
  next.owes_before_sleep = next.may_poll && next.has(call_before_sleep) && has_before_sleep;
  iterations.push_back(std::move(next));
}

void Model::apply(const HookCalled& call) {
  Iteration& current = iterations.back();
  (call.which == Sleep::before ? current.owes_before_sleep : current.owes_after_sleep) = false;
  enter(call.which == Sleep::before ? Phase::before_sleep : Phase::after_sleep);
}

void Model::apply(const IterationPolls& /*poll*/) {
  enter(Phase::poll);
  delivered_.clear();
}

void Model::apply(const Delivered& delivered) { delivered_[delivered.fd] = delivered.mask; }
void Model::apply(const Readiness& truth) { slot_to_change(truth.fd).truth = truth; }

void Model::apply(const IterationWoke& woke) {
  Iteration& current = iterations.back();
  current.woke = woke.how;
  current.own_ready = woke.own_ready;
  current.owes_after_sleep = current.has(call_after_sleep) && has_after_sleep;
  current.batch.clear();
  lowest_since_poll_ = highest_since_poll_ = now;
  if (woke.how == PollEnd::failed) return;
  for (Slot& watched : slots) {
    if (watched.mask == 0) continue;
    ++current.occupied_slots;
    Entry entry = entry_for(watched);
    if (woke.how == PollEnd::batch_full) {
      const int delivered = delivered_[watched.fd];
      entry.left_out = entry.owed != 0 && delivered == 0;
      entry.ready &= delivered;
      entry.owed &= delivered;
      entry.certain = entry.owed != 0;
    }
    watched.reported = entry.ready;
    if (entry.allowed != 0) current.batch.push_back(entry);
  }
}

void Model::apply(const FileCalled& call) {
  enter(Phase::files);
  for (Iteration& outer : iterations | std::views::take(iterations.size() - 1)) {
    if (Entry* entry = outer.entry(call.fd)) {
      entry->served_by_nested = true;
      entry->owed = 0;
    }
  }
  Entry* entry = iterations.back().entry(call.fd);
  if (entry == nullptr) return;
  const int direction = direction_of(call, *entry);
  if (entry->served == 0) {
    entry->inverted = any(slot(call.fd).mask, barrier);
    entry->given = call.mask;
  }
  entry->served |= direction;
  entry->owed &= ~direction;
}

void Model::apply(const Finished<FileCalled>& finished) {
  const Slot& served = slot(finished.callback.fd);
  Entry* entry = iterations.back().entry(finished.callback.fd);
  if (entry != nullptr && served.reader == served.writer) entry->owed = 0;
}

void Model::apply(const PassBegan& /*pass*/) {
  iterations.back().pass = ++tick;
  if (iterations.size() == 1) latest_outermost_pass = tick;
  latest_pass_reading = now;
  for (Timer& timer : timers) timer.known_reading = now;
}

void Model::apply(const TimerCalled& call) {
  enter(Phase::timers);
  ++iterations.back().timers_fired;
  if (Timer* timer = find(timer_labelled(call.label))) {
    ++timer->running;
    timer->fired_in_pass = *iteration().pass;
  }
}

void Model::apply(const Finished<TimerCalled>& finished) {
  Timer* timer = find(timer_labelled(finished.callback.label));
  if (timer == nullptr) return;
  --timer->running;
  if (timer->ended || finished.result == ae_nomore) timer->ended = tick;
  // Even if it has ended: a loop that lets such timers shorten its sleep uses the new deadline.
  if (finished.result != ae_nomore) arm(*timer, Millis{finished.result}, Timer::ArmedBy::period);
}

void Model::apply(const Finalized& call) {
  if (Timer* timer = find(timer_labelled(call.label))) {
    timer->has_finalizer = false;
    if (!timer->ended) timer->ended = tick;
  }
}

void Model::apply(const IterationEnded& /*ended*/) {
  const std::optional<Tick> pass = iteration().pass;
  if (pass) latest_finished_pass = std::max(latest_finished_pass, *pass);
  // An outer pass may go on with a reading from before the step.
  if (pass && iterations.size() == 1 && latest_backward_step > 0) {
    for (Timer& timer : timers) {
      if (timer.may_be_reset < pass) timer.may_be_reset.reset();
    }
  }
  iterations.pop_back();
}

}  // namespace ae::properties::checker
