// A small ae, written from SPEC.md. Wherever a clause says MAY, it differs from the reference: it
// is on select, serves descriptors from the highest down, counts idle slots, fires timers in
// deadline order, numbers them from 1, and finalizes them as a pass ends.
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>

enum { AE_OK = 0, AE_ERR = -1, AE_NOMORE = -1 };
enum { READABLE = 1, WRITABLE = 2, DIRECTIONS = 3, BARRIER = 4 };
enum { FILES = 1, TIMERS = 2, DONT_WAIT = 4, BEFORE_SLEEP = 8, AFTER_SLEEP = 16 };

typedef struct aeEventLoop Loop;
typedef void FileProc(Loop*, int fd, void* data, int mask);
typedef int TimeProc(Loop*, long long id, void* data);
typedef void FinalizerProc(Loop*, void* data);
typedef void SleepProc(Loop*);

typedef struct {
  int mask;
  FileProc* reader;
  FileProc* writer;
  void* data;
} Slot;

typedef struct Timer {
  long long id;
  long long deadline;  // in microseconds
  long long pass;      // the latest that has begun and may not fire it
  bool running, ended;
  TimeProc* proc;
  FinalizerProc* finalizer;
  void* data;
  struct Timer* next;
} Timer;

struct aeEventLoop {
  int size;
  int end;  // one past the highest registered descriptor
  bool stopped, dont_wait;
  long long latest_id, passes;
  Timer* timers;
  SleepProc* before_sleep;
  SleepProc* after_sleep;
  Slot slots[FD_SETSIZE];
};

// ---- Descriptors --------------------------------------------------------------------------------

int aeGetFileEvents(Loop* loop, int fd) {
  return fd >= 0 && fd < loop->end ? loop->slots[fd].mask : 0;
}

int aeCreateFileEvent(Loop* loop, int fd, int mask, FileProc* proc, void* data) {
  if (fd < 0 || fd >= loop->size || !((aeGetFileEvents(loop, fd) | mask) & DIRECTIONS)) {
    errno = fd >= loop->size ? ERANGE : EINVAL;
    return AE_ERR;
  }
  Slot* slot = &loop->slots[fd];
  slot->mask |= mask;
  slot->data = data;
  if (mask & READABLE) slot->reader = proc;
  if (mask & WRITABLE) slot->writer = proc;
  if (fd >= loop->end) loop->end = fd + 1;
  return AE_OK;
}

void aeDeleteFileEvent(Loop* loop, int fd, int mask) {
  if (aeGetFileEvents(loop, fd) == 0) return;
  Slot* slot = &loop->slots[fd];
  slot->mask &= ~(mask & WRITABLE ? mask | BARRIER : mask);
  if (!(slot->mask & DIRECTIONS)) slot->mask = 0;
  while (loop->end > 0 && loop->slots[loop->end - 1].mask == 0) --loop->end;
}

static bool serve(Loop* loop, int fd, int ready, int direction) {
  const Slot* slot = &loop->slots[fd];
  if (!(slot->mask & ready & direction)) return false;
  (direction == READABLE ? slot->reader : slot->writer)(loop, fd, slot->data, ready);
  return true;
}

static void dispatch(Loop* loop, int fd, int ready) {
  const Slot* slot = &loop->slots[fd];
  const int first = slot->mask & BARRIER ? WRITABLE : READABLE;
  if (serve(loop, fd, ready, first) && slot->reader == slot->writer) return;
  serve(loop, fd, ready, DIRECTIONS - first);
}

// ---- Timers -------------------------------------------------------------------------------------

static long long from_now(long long milliseconds) {
  const long long longest = 1000000000000000;  // 31,000 years
  const long long delay = milliseconds < 0 ? 0 : milliseconds > longest ? longest : milliseconds;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000 + delay * 1000;
}

long long aeCreateTimeEvent(Loop* loop, long long milliseconds, TimeProc* proc, void* data,
                            FinalizerProc* finalizer) {
  Timer* timer = malloc(sizeof *timer);
  if (timer == NULL) return AE_ERR;
  *timer = (Timer){.id = ++loop->latest_id,
                   .deadline = from_now(milliseconds),
                   .pass = loop->passes,
                   .proc = proc,
                   .finalizer = finalizer,
                   .data = data,
                   .next = loop->timers};
  loop->timers = timer;
  return timer->id;
}

int aeDeleteTimeEvent(Loop* loop, long long id) {
  for (Timer* timer = loop->timers; timer != NULL; timer = timer->next) {
    if (timer->id != id || timer->ended) continue;
    timer->ended = true;
    return AE_OK;
  }
  return AE_ERR;
}

// Of the waiting timers that this pass may fire.
static Timer* earliest(Loop* loop, long long pass) {
  Timer* found = NULL;
  for (Timer* timer = loop->timers; timer != NULL; timer = timer->next) {
    if (timer->ended || timer->running || timer->pass >= pass) continue;
    if (found == NULL || timer->deadline <= found->deadline) found = timer;
  }
  return found;
}

// The link to a timer that is ready to be freed, or else the list's last, null link.
static Timer** link_to_ended(Loop* loop) {
  Timer** link = &loop->timers;
  while (*link != NULL && (!(*link)->ended || (*link)->running)) link = &(*link)->next;
  return link;
}

static void release(Loop* loop, Timer** link) {
  Timer* timer = *link;
  *link = timer->next;
  if (timer->finalizer != NULL) timer->finalizer(loop, timer->data);
  free(timer);
}

static int run_timers(Loop* loop) {
  const long long pass = ++loop->passes;
  const long long now = from_now(0);
  int fired = 0;
  for (Timer* timer; (timer = earliest(loop, pass)) != NULL && timer->deadline <= now; ++fired) {
    timer->running = true;
    const int period = timer->proc(loop, timer->id, timer->data);
    timer->running = false;
    timer->ended |= period == AE_NOMORE;
    timer->deadline = from_now(period);
    timer->pass = loop->passes;
  }
  for (Timer** link; *(link = link_to_ended(loop)) != NULL;) release(loop, link);
  return fired;
}

// ---- Iterating ----------------------------------------------------------------------------------

// In microseconds, or -1 for none.
static long long timeout(Loop* loop, int flags) {
  if (flags & DONT_WAIT || loop->dont_wait) return 0;
  if (!(flags & TIMERS)) return -1;
  for (const Timer* timer = loop->timers; timer != NULL; timer = timer->next) {
    if (timer->ended && !timer->running && timer->finalizer != NULL) return 0;
  }
  const Timer* next = earliest(loop, loop->passes + 1);
  if (next == NULL) return -1;
  const long long left = next->deadline - from_now(0);
  return left < 0 ? 0 : left;
}

static int poll_and_dispatch(Loop* loop, int flags) {
  if (flags & BEFORE_SLEEP && loop->before_sleep != NULL) loop->before_sleep(loop);

  fd_set reading, writing;
  FD_ZERO(&reading);
  FD_ZERO(&writing);
  const int end = loop->end;
  int occupied = 0;
  for (int fd = 0; fd < end; ++fd) {
    if (loop->slots[fd].mask & READABLE) FD_SET(fd, &reading);
    if (loop->slots[fd].mask & WRITABLE) FD_SET(fd, &writing);
    occupied += loop->slots[fd].mask != 0;
  }
  const long long wait = timeout(loop, flags);
  struct timeval limit = {.tv_sec = wait / 1000000, .tv_usec = wait % 1000000};
  const int ready = select(end, &reading, &writing, NULL, wait < 0 ? NULL : &limit);
  const bool failed = ready < 0 && errno != EINTR;

  if (flags & AFTER_SLEEP && loop->after_sleep != NULL) loop->after_sleep(loop);
  if (failed) return AE_ERR;
  if (ready <= 0 || !(flags & FILES)) return 0;
  for (int fd = end - 1; fd >= 0; --fd) {
    dispatch(loop, fd,
             (FD_ISSET(fd, &reading) ? READABLE : 0) | (FD_ISSET(fd, &writing) ? WRITABLE : 0));
  }
  return occupied;
}

int aeProcessEvents(Loop* loop, int flags) {
  if (!(flags & (FILES | TIMERS))) return 0;
  const bool polls = loop->end > 0 || (flags & TIMERS && !(flags & DONT_WAIT));
  const int entries = polls ? poll_and_dispatch(loop, flags) : 0;
  return entries == AE_ERR || !(flags & TIMERS) ? entries : entries + run_timers(loop);
}

void aeMain(Loop* loop) {
  loop->stopped = false;
  while (!loop->stopped) {
    if (aeProcessEvents(loop, FILES | TIMERS | BEFORE_SLEEP | AFTER_SLEEP) == AE_ERR) return;
  }
}

// ---- The loop itself ----------------------------------------------------------------------------

int aeResizeSetSize(Loop* loop, int size) {
  if (size < loop->end || size >= FD_SETSIZE) return AE_ERR;
  loop->size = size;
  return AE_OK;
}

Loop* aeCreateEventLoop(int size) {
  Loop* loop = calloc(1, sizeof *loop);
  if (loop != NULL && aeResizeSetSize(loop, size) == AE_OK) return loop;
  free(loop);
  return NULL;
}

void aeDeleteEventLoop(Loop* loop) {
  while (loop->timers != NULL) release(loop, &loop->timers);
  free(loop);
}

int aeGetSetSize(Loop* loop) { return loop->size; }
void aeStop(Loop* loop) { loop->stopped = true; }
void aeSetDontWait(Loop* loop, int on) { loop->dont_wait = on != 0; }
void aeSetBeforeSleepProc(Loop* loop, SleepProc* proc) { loop->before_sleep = proc; }
void aeSetAfterSleepProc(Loop* loop, SleepProc* proc) { loop->after_sleep = proc; }
const char* aeGetApiName(void) { return "select"; }
