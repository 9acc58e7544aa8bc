// The least that passes for an ae, with one flaw chosen by a macro.
#include <poll.h>
#include <stdlib.h>
#include <time.h>

typedef int TimeProc(void* loop, long long id, void* data);

static struct {
  TimeProc* proc;
  void* data;
  time_t due;
} timer;

static time_t now(void) {
#ifdef OWN_CLOCK
  return 0;
#else
  return time(nullptr);
#endif
}

void* aeCreateEventLoop(int size) {
  (void)size;
  timer.proc = nullptr;
  return &timer;
}

void aeDeleteEventLoop(void* loop) { (void)loop; }

int aeCreateFileEvent(void) { return 0; }

void aeDeleteFileEvent(void) {
#ifdef UNDEFINED_SYMBOL
  void zmalloc_missing(void);
  zmalloc_missing();
#endif
}

long long aeCreateTimeEvent(void* loop, long long milliseconds, TimeProc* proc, void* data) {
  (void)loop;
  timer.proc = proc;
  timer.data = data;
  timer.due = now() + milliseconds / 1000;
  return 0;
}

#ifndef NO_CANCEL
int aeDeleteTimeEvent(void) {
#if defined(SPINS)
  for (volatile int spinning = 1; spinning;) {
  }
#elif defined(ABORTS)
  abort();
#elif defined(EXITS)
  exit(3);
#endif
  return -1;
}
#endif

int aeProcessEvents(void* loop) {
#ifndef OWN_POLLER
  poll(nullptr, 0, 0);
#endif
  if (timer.proc != nullptr && now() >= timer.due) timer.proc(loop, 0, timer.data);
  return 0;
}
