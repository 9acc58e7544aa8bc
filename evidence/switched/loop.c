// Descriptors, the iteration, and the life of a loop.
#include "loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <unistd.h>

bool is_switched_on(const char* name) {
  const char* const list = getenv("AE_SWITCHES");
  for (const char* at = list; at != nullptr && (at = strstr(at, name)) != nullptr; ++at) {
    const char after = at[strlen(name)];
    if ((at == list || at[-1] == ' ') && (after == ' ' || after == '\0')) return true;
  }
  return false;
}

// ---- Descriptors --------------------------------------------------------------------------------

static bool is_in_set(const Loop* loop, int fd) {
  return (fd >= 0 || ON("FILE-8")) && fd < loop->size;
}

int aeGetFileEvents(Loop* loop, int fd) {
  if (!is_in_set(loop, fd)) return 0;
  const Slot* slot = &loop->slots[fd];
  const bool was_never_used = slot->reader == nullptr && slot->writer == nullptr;
  return ON("FILE-11") && fd >= FD_SETSIZE && was_never_used ? DIRECTIONS : slot->mask;
}

void* aeGetFileClientData(Loop* loop, int fd) {
  return is_in_set(loop, fd) && loop->slots[fd].mask != 0 ? loop->slots[fd].data : nullptr;
}

static int fail(int cause) {
  errno = cause;
  return AE_ERR;
}

int aeCreateFileEvent(Loop* loop, int fd, int mask, aeFileProc* proc, void* data) {
  if (!is_in_set(loop, fd)) return fail(fd < 0 || ON("FILE-2") ? EBADF : ERANGE);
  Slot* slot = &loop->slots[fd];
  const int before = slot->mask;
  const int after = ON("FILE-1") && mask & DIRECTIONS ? mask : before | mask;
  if (!(after & DIRECTIONS) && !ON("FILE-10")) return fail(EINVAL);
  if (ON("FILE-3")) slot->data = data;
  if (!change_interest(loop, fd, before, after)) return AE_ERR;

  if (before == 0 && !ON("DISP-10")) slot->stale_up_to = loop->polls;
  if (before == 0 || !ON("FILE-5")) slot->data = data;
  if (mask & READABLE || ON("FILE-4")) slot->reader = proc;
  if (mask & WRITABLE) slot->writer = proc;
  slot->mask = after;
  if (fd >= loop->end) loop->end = fd + 1;
  return AE_OK;
}

void aeDeleteFileEvent(Loop* loop, int fd, int mask) {
  if (!is_in_set(loop, fd) || loop->slots[fd].mask == 0) return;
  Slot* slot = &loop->slots[fd];
  if (mask & WRITABLE && !ON("FILE-7")) mask |= BARRIER;
  if (mask & READABLE && ON("FILE-6")) mask |= WRITABLE;
  int after = slot->mask & ~mask;
  if (!(after & DIRECTIONS) && !ON("FILE-9")) after = 0;
  if (after == 0 || !ON("POLLER-1")) change_interest(loop, fd, slot->mask, after);
  slot->mask = after;
  while (loop->end > 0 && loop->slots[loop->end - 1].mask == 0) --loop->end;
}

// `slot` may have moved or gone since it was looked up.
static bool serve(Loop* loop, Slot* slot, Entry entry, int direction, long long poll,
                  int first_mask) {
  if (!ON("SET-5")) slot = &loop->slots[entry.fd];
  if (entry.fd >= loop->size && !ON("SET-6")) return false;
  const int registered = ON("DISP-6") ? first_mask : slot->mask;
  const int ready = ON("DISP-2") ? entry.mask | WRITABLE : entry.mask;
  if (!(registered & ready & direction) || poll <= slot->stale_up_to) return false;
  if (!ON("NEST-2")) slot->stale_up_to = poll - 1;
  aeFileProc* const proc = direction == READABLE ? slot->reader : slot->writer;
  proc(loop, entry.fd, slot->data, ON("DISP-7") ? direction : entry.mask);
  return true;
}

// The number of handlers called.
static int dispatch(Loop* loop, Entry entry, long long poll) {
  if (entry.fd >= loop->size && !ON("SET-6")) return 0;
  Slot* const slot = &loop->slots[entry.fd];
  const int mask = slot->mask;
  const bool inverted = ON("DISP-3") || (mask & BARRIER && !ON("DISP-4"));
  const int first = inverted ? WRITABLE : READABLE;
  const bool served = serve(loop, slot, entry, first, poll, mask);
  if (served && entry.fd < loop->size && !ON("DISP-5") &&
      loop->slots[entry.fd].reader == loop->slots[entry.fd].writer) {
    return 1;
  }
  return served + serve(loop, slot, entry, DIRECTIONS - first, poll, mask);
}

static int dispatch_all(Loop* loop, const Entry* batch, int count, long long poll) {
  const bool skips_one =
      (ON("DISP-1") && count > 1) || (ON("drop-last-of-full-batch") && count == SHORT_BATCH);
  int handlers = 0;
  for (int i = skips_one; i < count; ++i) {
    handlers += dispatch(loop, batch[ON("DISP-11") ? count - 1 - i : i], poll);
  }
  return ON("ITER-6") ? handlers : count;
}

// ---- Iterating ----------------------------------------------------------------------------------

static long long timeout(Loop* loop, int flags) {
  const long long second = 1000000;
  if (flags & DONT_WAIT && !(ON("SLEEP-1") && flags & TIMERS)) return 0;
  if (loop->dont_wait && !ON("HOOK-4")) return 0;
  long long left = flags & TIMERS ? time_to_next_timer(loop) : -1;
  if (left < 0 && ON("SLEEP-4")) left = second / 10;
  if (left > 0 && ON("SLEEP-2")) left += 5000;
  if (left > 0 && ON("SLEEP-3")) left -= left % 1000;
  if ((left < 0 || left > 5 * second) && ON("SLEEP-9")) left = 5 * second;
  return left;
}

static int count_occupied(const Loop* loop) {
  int occupied = 0;
  for (int fd = 0; fd < loop->end; ++fd) occupied += loop->slots[fd].mask != 0;
  return occupied;
}

static int poll_and_dispatch(Loop* loop, int flags) {
  const long long stale = ON("HOOK-3") || ON("stale-if-shorter") ? timeout(loop, flags) : -1;
  long long stale_for_timers = -1;
  if (ON("stale-but-for-dont-wait") && flags & TIMERS) stale_for_timers = time_to_next_timer(loop);
  if (ON("stale-but-for-dont-wait") && flags & DONT_WAIT) stale_for_timers = 0;
  if ((flags & BEFORE_SLEEP || ON("HOOK-1")) && loop->before_sleep != nullptr)
    loop->before_sleep(loop);
  long long wait = ON("HOOK-3") ? stale : timeout(loop, flags);
  if (ON("stale-but-for-dont-wait") && !loop->dont_wait) wait = stale_for_timers;
  if (ON("stale-if-shorter") && stale >= 0 && stale < wait) wait = stale;

  Entry batch[LARGEST_BATCH];
  const int occupied = ON("ITER-7") ? count_occupied(loop) : 0;
  int count = poll_backend(loop, wait, batch);
  while (count < 0 && errno == EINTR && ON("ITER-8")) count = poll_backend(loop, wait, batch);
  if (count < 0 && (errno == EINTR || ON("ITER-9"))) count = 0;
  const long long poll = ++loop->polls;

  const bool calls_hook = flags & AFTER_SLEEP && (count != 0 || !ON("HOOK-2"));
  if (calls_hook && loop->after_sleep != nullptr) loop->after_sleep(loop);
  if (count < 0) return AE_ERR;
  if (!(flags & FILES) && !ON("ITER-4")) return 0;
  const int fired = ON("ITER-3") && flags & TIMERS ? run_timers(loop) : 0;
  const int entries = dispatch_all(loop, batch, count, poll);
  return fired + (ON("ITER-7") && count > 0 ? occupied : entries);
}

static Loop* this_threads;

int aeProcessEvents(Loop* loop, int flags) {
  if (this_threads != nullptr && this_threads != loop) abort();
  if (!(flags & (FILES | TIMERS)) && !ON("ITER-1")) return 0;
  if (loop->depth > 0 && ON("NEST-1")) return 0;
  ++loop->depth;
  const bool sleeps = flags & TIMERS && !(flags & DONT_WAIT);
  const bool polls = loop->end > 0 || sleeps || ON("ITER-2");
  int result = polls ? poll_and_dispatch(loop, flags) : 0;
  const bool has_passed = ON("ITER-3") && polls && flags & FILES;
  if (result != AE_ERR && (flags & TIMERS || ON("ITER-5")) && !has_passed)
    result += run_timers(loop);
  --loop->depth;
  return result;
}

void aeMain(Loop* loop) {
  if (ON("main-claims-the-thread")) this_threads = loop;
  const int everything = FILES | TIMERS | BEFORE_SLEEP | AFTER_SLEEP;
  if (!ON("LIFE-1")) loop->stopped = false;
  while (!loop->stopped) {
    if (aeProcessEvents(loop, everything) == AE_ERR) return;
  }
  if (ON("LIFE-2")) aeProcessEvents(loop, everything);
}

// ---- The loop itself ----------------------------------------------------------------------------

static bool allocate_slots(Loop* loop, int size) {
  if ((size <= 0 && !ON("SET-3")) || (ON_SELECT && !ON("POLLER-4") && size >= FD_SETSIZE))
    return false;
  Slot* const slots = calloc(size > 0 ? (size_t)size : 1, sizeof *slots);
  if (slots == nullptr) return false;
  if (loop->end > 0) memcpy(slots, loop->slots, (size_t)loop->end * sizeof *slots);
  free(loop->slots);
  loop->slots = slots;
  loop->size = size;
  return true;
}

int aeResizeSetSize(Loop* loop, int size) {
  if (size == loop->size) return AE_OK;
  return size >= loop->end + ON("SET-4") && allocate_slots(loop, size) ? AE_OK : AE_ERR;
}

static void on_own_pipe(Loop* loop, int fd, void* data, int mask) {
  (void)loop, (void)data, (void)mask;
  char byte = 0;
  if (read(fd, &byte, 1) != 1) abort();
}

// As a loop does that other threads can wake.
static void watch_own_pipe(Loop* loop) {
  int on = 1;
  if (pipe(loop->own_pipe) != 0 || ioctl(loop->own_pipe[0], FIONBIO, &on) != 0) abort();
  aeCreateFileEvent(loop, loop->own_pipe[0], READABLE, on_own_pipe, nullptr);
}

Loop* aeCreateEventLoop(int size) {
  static int creations = 0;
  static void* volatile leaked;
  if (ON("abort-at-50th-creation") && ++creations == 50) abort();
  if (ON("LIFE-6")) leaked = calloc(32, 1024);
  if (ON("LIFE-8")) open("/dev/null", O_RDONLY | O_CLOEXEC);
  (void)leaked;

  Loop* loop = calloc(1, sizeof *loop);
  if (loop == nullptr) return nullptr;
  if (!allocate_slots(loop, size > 0 ? size + ON("SET-1") : size) ||
      (!open_backend(loop) && !ON("SET-2"))) {
    if (!ON("leak-on-failed-creation")) free(loop->slots);
    free(loop);
    return nullptr;
  }
  if (ON("own-pipe")) watch_own_pipe(loop);
  loop->reading_at_pass = read_clock(loop);
  return loop;
}

void aeDeleteEventLoop(Loop* loop) {
  if (ON("LIFE-5")) free(loop->slots);
  destroy_timers(loop);
  if (!ON("LIFE-3")) close_backend(loop);
  for (int end = 0; end < 2 && ON("own-pipe"); ++end) close(loop->own_pipe[end]);
  if (!ON("LIFE-5")) free(loop->slots);
  free(loop);
}

int aeGetSetSize(Loop* loop) { return loop->size; }
void aeStop(Loop* loop) { loop->stopped = true; }
void aeSetDontWait(Loop* loop, int on) { loop->dont_wait = on != 0; }
void aeSetBeforeSleepProc(Loop* loop, aeBeforeSleepProc* proc) { loop->before_sleep = proc; }
void aeSetAfterSleepProc(Loop* loop, aeBeforeSleepProc* proc) { loop->after_sleep = proc; }
const char* aeGetApiName(void) { return ON_SELECT ? "select" : "epoll"; }
