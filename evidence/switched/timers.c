// The clock, and a list of timers, newest first.
#include <stdlib.h>
#include <time.h>

#include "loop.h"

#define ON_WALL_CLOCK \
  (ON("wall-clock") || ON("CLOCK-2") || ON("CLOCK-3") || ON("CLOCK-4") || ON("late-reset"))

struct Timer {
  long long id;
  long long deadline;  // in microseconds
  long long pass;      // the latest that has begun and may not fire it
  int running;
  bool ended, may_fire_once_more;
  aeTimeProc* proc;
  aeEventFinalizerProc* finalizer;
  void* data;
  Timer* next;
};

static const long long second = 1000000;

static Timer** list_of(Loop* loop) {
  static Timer* of_all_loops;
  return ON("LIFE-9") ? &of_all_loops : &loop->timers;
}

// ---- The clock ----------------------------------------------------------------------------------

static long long reading_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  const long long reading = now.tv_sec * second + now.tv_nsec / 1000;
  return ON("CLOCK-5") ? reading - reading % 1000 : reading;
}

// Every reading passes through here, so no backward step is missed.
long long read_clock(Loop* loop) {
  const long long now = reading_of(ON_WALL_CLOCK ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  if (now < loop->latest_reading) loop->must_reset = true;
  loop->latest_reading = now;
  if (ON("CLOCK-1")) {
    const long long date = reading_of(CLOCK_REALTIME);
    if (date < loop->latest_date) loop->must_reset = true;
    loop->latest_date = date;
  }
  return now;
}

static void reset_after_a_backward_step(Loop* loop, long long now) {
  const bool lost_a_second = now / second < loop->reading_at_pass / second;
  const bool resets = loop->must_reset && !ON("CLOCK-2") && (lost_a_second || !ON("CLOCK-3"));
  for (Timer* timer = *list_of(loop); timer != nullptr && resets; timer = timer->next) {
    const long long soon = ON("late-reset") && !lost_a_second ? now + 500 : 0;
    if (timer->deadline > soon) timer->deadline = soon;
  }
  loop->must_reset = false;
  loop->reading_at_pass = now;
}

static long long from_now(Loop* loop, long long milliseconds) {
  const long long longest = 1000000000000000;  // 31,000 years
  if (!ON("TIME-13"))
    milliseconds = milliseconds < 0 ? 0 : milliseconds > longest ? longest : milliseconds;
  const long long now = read_clock(loop) - (ON("TIME-3") ? 2000 : 0);
  return (long long)((unsigned long long)now + (unsigned long long)milliseconds * 1000);
}

// ---- Creating and deleting ----------------------------------------------------------------------

long long aeCreateTimeEvent(Loop* loop, long long milliseconds, aeTimeProc* proc, void* data,
                            aeEventFinalizerProc* finalizer) {
  static int created = 0;
  if (ON("abort-at-5000th-timer") && ++created == 5000) abort();
  Timer* timer = malloc(sizeof *timer);
  if (timer == nullptr) return AE_ERR;
  if (ON("TIME-1") && *list_of(loop) == nullptr) loop->ids = 0;
  *timer = (Timer){.id = loop->ids++ + (ON("TIME-2") ? 1000 : 0),
                   .deadline = from_now(loop, milliseconds),
                   .pass = ON("TIME-7") ? 0 : loop->passes,
                   .proc = proc,
                   .finalizer = finalizer,
                   .data = data,
                   .next = *list_of(loop)};
  *list_of(loop) = timer;
  return timer->id;
}

static void release(Loop* loop, Timer** link) {
  Timer* const timer = *link;
  *link = timer->next;
  const long long first_new_id = loop->ids + (ON("TIME-2") ? 1000 : 0);
  for (int calls = 1 + ON("FINAL-1"); calls > 0 && timer->finalizer != nullptr; --calls) {
    timer->finalizer(ON("CALL-2") ? nullptr : loop, timer->data);
  }
  Timer* const newest = *list_of(loop);
  if (ON("TIME-15") && newest != nullptr && newest->id >= first_new_id)
    *list_of(loop) = newest->next;
  if (!ON("LIFE-7")) {
    free(timer);
    return;
  }
  timer->next = loop->graveyard;
  loop->graveyard = timer;
}

int aeDeleteTimeEvent(Loop* loop, long long id) {
  for (Timer** link = list_of(loop); *link != nullptr; link = &(*link)->next) {
    Timer* const timer = *link;
    if (timer->ended && ((id == -1 && ON("TIME-12")) || (id == timer->id && ON("TIME-11"))))
      return AE_OK;
    if (timer->ended || timer->id != id) continue;
    timer->ended = true;
    timer->may_fire_once_more = ON("TIME-10") && !timer->running;
    if ((ON("FINAL-2") && !timer->running) || ON("free-on-delete")) release(loop, link);
    return AE_OK;
  }
  if (ON("CALL-1")) abort();
  return AE_ERR;
}

int aeRescheduleTimeEvent(Loop* loop, long long id, long long milliseconds) {
  for (Timer* timer = *list_of(loop); timer != nullptr; timer = timer->next) {
    if (timer->id != id || timer->ended || timer->running) continue;
    if (!ON("TIME-16")) timer->deadline = from_now(loop, milliseconds);
    return AE_OK;
  }
  return AE_ERR;
}

void destroy_timers(Loop* loop) {
  while (*list_of(loop) != nullptr) {
    if (ON("LIFE-4")) (*list_of(loop))->finalizer = nullptr;
    release(loop, list_of(loop));
  }
  for (Timer* next; loop->graveyard != nullptr; loop->graveyard = next) {
    next = loop->graveyard->next;
    free(loop->graveyard);
  }
}

// ---- Sleeping and firing ------------------------------------------------------------------------

long long time_to_next_timer(Loop* loop) {
  const long long now = read_clock(loop);
  const Timer* next = nullptr;
  for (const Timer* timer = *list_of(loop); timer != nullptr; timer = timer->next) {
    if (timer->ended && !timer->running && timer->finalizer != nullptr && !ON("SLEEP-7")) return 0;
    if (timer->ended ? !ON("SLEEP-5") : timer->running) continue;
    if (next == nullptr || timer->deadline < next->deadline) next = timer;
  }
  if (next == nullptr && *list_of(loop) != nullptr && (*list_of(loop))->ended) {
    if (ON("SLEEP-6")) abort();
    if (ON("hurry-when-only-ended")) return 0;
  }
  if (next == nullptr) return -1;
  return next->deadline < now || (loop->must_reset && !ON("CLOCK-4")) ? 0 : next->deadline - now;
}

static Timer* next_due(Loop* loop, long long pass, long long now) {
  Timer* found = nullptr;
  for (Timer* timer = *list_of(loop); timer != nullptr; timer = timer->next) {
    const bool is_waiting =
        (!timer->ended || timer->may_fire_once_more) && (!timer->running || ON("NEST-3"));
    if (!is_waiting || timer->pass >= pass || timer->deadline > now) continue;
    if (!ON("TIME-5")) return timer;
    if (found == nullptr || timer->deadline <= found->deadline) found = timer;
  }
  return found;
}

static void fire(Loop* loop, Timer* timer) {
  timer->may_fire_once_more = false;
  ++timer->running;
  long long period = timer->proc(loop, timer->id + ON("TIME-14"), timer->data);
  --timer->running;
  if (period == 0 && ON("zero-ends-the-timer")) period = AE_NOMORE;
  if (ON("TIME-18")) period = (int)period;
  timer->ended = period == AE_NOMORE || (timer->ended && !ON("TIME-17"));
  if (period == AE_NOMORE) return;
  if (ON("TIME-9")) period = (int)((unsigned)period * 1000U) / 1000;
  const long long deadline = from_now(loop, period);
  timer->deadline = ON("TIME-8") ? deadline - (loop->latest_reading - timer->deadline) : deadline;
  if (!ON("TIME-6")) timer->pass = loop->passes;
}

// It starts again after each, because a finalizer may have done anything to the list.
static void release_ended(Loop* loop) {
  for (Timer** link = list_of(loop); *link != nullptr && !ON("FINAL-3");) {
    if (!(*link)->ended || ((*link)->running && !ON("NEST-4")) || (*link)->may_fire_once_more) {
      link = &(*link)->next;
      continue;
    }
    Timer* const following = (*link)->next;
    const bool runs_a_finalizer = (*link)->finalizer != nullptr;
    release(loop, link);
    if (ON("NEST-5") && following != nullptr && following->running < 0)
      abort();  // if it has been freed
    if (runs_a_finalizer) link = list_of(loop);
  }
}

int run_timers(Loop* loop) {
  const long long pass = ++loop->passes;
  long long now = read_clock(loop);
  reset_after_a_backward_step(loop, now);
  if (!ON("FINAL-4")) release_ended(loop);
  int fired = 0;
  for (Timer* timer; (timer = next_due(loop, pass, now)) != nullptr && !(fired > 0 && ON("TIME-4"));
       ++fired) {
    fire(loop, timer);
    if (!ON("one-reading-a-pass")) now = read_clock(loop);
  }
  if (ON("FINAL-4")) release_ended(loop);
  return fired;
}
