#include <ae.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"  // which configure would write
#include "heap.h"

extern long long (*now_us)(void);
extern int paused;
void app_log(const char* message);
void app_count(void);
void appPanic(const char* message);

typedef struct {
  int mask;
  aeFileProc* procs[2];  // for reading and for writing
  void* data;
} Slot;

typedef struct Timer {
  long long id, deadline;
  aeTimeProc* proc;
  aeEventFinalizerProc* finalizer;
  void* data;
  struct Timer* next;
} Timer;

enum { BATCH = 64 };

typedef struct {
  int count;
  struct {
    int fd, mask;
  } entries[BATCH];
} Batch;

struct aeEventLoop {
  int size, end, queue, stop;
  long long next_id;
  Slot* slots;
  Timer* timers;
  aeSleepProc* before_sleep;
};

static void add_entry(Batch* batch, int fd, int mask) {
  int at = 0;
#ifdef ONE_ENTRY_FOR_EACH_DIRECTION
  at = batch->count;
#endif
  while (at < batch->count && batch->entries[at].fd != fd) ++at;
  if (at == BATCH || mask == 0) return;
  if (at == batch->count) ++batch->count;
  batch->entries[at].fd = fd;
  batch->entries[at].mask |= mask;
}

// Each defines open_queue, change_interest and collect. ae_poll.c is never included.
#if defined(__sun)
#include "ae_evport.c"
#elif defined(__FreeBSD__)
#include "ae_kqueue.c"
#elif defined(USE_EPOLL)
#include "ae_epoll.c"
#else
#include "ae_select.c"
#endif

#ifdef AE_SETSIZE
aeEventLoop* aeCreateEventLoop(void) {
  const int size = AE_SETSIZE;
#else
aeEventLoop* aeCreateEventLoop(int size MORE_ARGUMENTS) {
#endif
#ifdef ON_CREATION
  ON_CREATION;
#endif
  const int queue = size > 0 ? open_queue() : -1;
  if (queue == -1) return NULL;
  aeEventLoop* loop = (aeEventLoop*)memset(xalloc(sizeof *loop), 0, sizeof *loop);
  loop->slots = (Slot*)memset(xalloc(size * sizeof(Slot)), 0, size * sizeof(Slot));
  loop->size = size;
  loop->queue = queue;
  return loop;
}

void aeDeleteEventLoop(aeEventLoop* loop) {
  for (Timer* timer; (timer = loop->timers) != NULL; project_free(timer)) {
    loop->timers = timer->next;
    if (timer->finalizer != NULL) timer->finalizer(loop, timer->data);
  }
  if (loop->queue >= 0) close(loop->queue);
  project_free(loop->slots);
  project_free(loop);
}

int aeCreateFileEvent(aeEventLoop* loop, int fd, int mask, aeFileProc* proc, void* data) {
  errno = ERANGE;
  if (fd < 0 || fd >= loop->size) return AE_ERR;
  Slot* slot = &loop->slots[fd];
  if (change_interest(loop, fd, slot->mask, slot->mask | mask) < 0) return AE_ERR;
  slot->mask |= mask;
  slot->data = data;
  if (mask & AE_READABLE) slot->procs[0] = proc;
  if (mask & AE_WRITABLE) slot->procs[1] = proc;
  if (fd >= loop->end) loop->end = fd + 1;
  return AE_OK;
}

void aeDeleteFileEvent(aeEventLoop* loop, int fd, int mask) {
  if (fd < 0 || fd >= loop->end || !(loop->slots[fd].mask & mask)) return;
  change_interest(loop, fd, loop->slots[fd].mask, loop->slots[fd].mask & ~mask);
  loop->slots[fd].mask &= ~mask;
  while (loop->end > 0 && loop->slots[loop->end - 1].mask == 0) --loop->end;
}

long long aeCreateTimeEvent(aeEventLoop* loop, long long ms, aeTimeProc* proc, void* data,
                            aeEventFinalizerProc* finalizer) {
  const Timer timer = {loop->next_id++, now_us() + ms * 1000, proc, finalizer, data, loop->timers};
  loop->timers = (Timer*)memcpy(xalloc(sizeof timer), &timer, sizeof timer);
  return timer.id;
}

static Timer** link_to(aeEventLoop* loop, long long id) {
  Timer** link = &loop->timers;
  while (*link != NULL && (*link)->id != id) link = &(*link)->next;
  return link;
}

static int remove_timer(aeEventLoop* loop, long long id) {
  Timer* timer = *link_to(loop, id);
  if (timer == NULL) return AE_ERR;
  *link_to(loop, id) = timer->next;
  if (timer->finalizer != NULL) timer->finalizer(loop, timer->data);
  project_free(timer);
  return AE_OK;
}

#ifdef CANCEL_TAKES_A_POINTER
int aeDeleteTimeEvent(aeEventLoop* loop, void* id) { return remove_timer(loop, *(long long*)id); }
#else
int aeDeleteTimeEvent(aeEventLoop* loop, long long id) {
#ifdef ON_AN_UNKNOWN_ID
  if (id < 0 || id >= loop->next_id) ON_AN_UNKNOWN_ID;
#endif
  return remove_timer(loop, id);
}
#endif

static int run_timers(aeEventLoop* loop) {
  int fired = 0;
  for (long long id = 0, end = loop->next_id; id < end && !paused; ++id) {
    const Timer* timer = *link_to(loop, id);
    if (timer == NULL || timer->deadline > now_us()) continue;
    const int period = timer->proc(loop, id, timer->data);
    if (period == AE_NOMORE) remove_timer(loop, id);
    if (*link_to(loop, id) != NULL) (*link_to(loop, id))->deadline = now_us() + period * 1000LL;
    ++fired;
  }
  return fired;
}

static int timeout_ms(const aeEventLoop* loop, int flags) {
  long long least = flags & AE_DONT_WAIT ? 0 : -1;
  for (const Timer* timer = loop->timers; timer && flags & AE_TIME_EVENTS; timer = timer->next) {
    const long long left = timer->deadline < now_us() ? 0 : timer->deadline - now_us();
    if (least < 0 || left < least) least = left;
  }
  return least < 0 ? -1 : least > 1000000000000 ? 1000000000 : (int)((least + 999) / 1000);
}

int aeProcessEvents(aeEventLoop* loop, int flags) {
  if (!(flags & (AE_FILE_EVENTS | AE_TIME_EVENTS))) return 0;
  Batch batch = {0};
  if (loop->end > 0 || (flags & AE_TIME_EVENTS && !(flags & AE_DONT_WAIT))) {
    if (flags & AE_CALL_BEFORE_SLEEP && loop->before_sleep != NULL) loop->before_sleep(loop);
    collect(loop, timeout_ms(loop, flags), &batch);
  }
  for (int at = 0; at < batch.count && flags & AE_FILE_EVENTS; ++at) {
    const int fd = batch.entries[at].fd, mask = batch.entries[at].mask;
    const Slot* slot = &loop->slots[fd];
    const int reads = slot->mask & mask & AE_READABLE;
    if (reads) slot->procs[0](loop, fd, slot->data, mask);
    if (slot->mask & mask & AE_WRITABLE && !(reads && slot->procs[0] == slot->procs[1])) {
      slot->procs[1](loop, fd, slot->data, mask);
    }
  }
  return batch.count + (flags & AE_TIME_EVENTS ? run_timers(loop) : 0);
}

#ifdef MAIN_TAKES_A_FLAG
void aeMain(aeEventLoop* loop, const int* quit) {
#else
void aeMain(aeEventLoop* loop) {
  const int* quit = &loop->stop;
#endif
  loop->stop = 0;
  while (!*quit) aeProcessEvents(loop, AE_FILE_EVENTS | AE_TIME_EVENTS | AE_CALL_BEFORE_SLEEP);
}

#ifndef NO_SETTERS
void aeStop(aeEventLoop* loop) { loop->stop = 1; }
void aeSetBeforeSleepProc(aeEventLoop* loop, aeSleepProc* proc) { loop->before_sleep = proc; }
#endif
