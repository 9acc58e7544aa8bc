#include <fcntl.h>
#include <sys/event.h>

static int open_queue(void) { return kqueue1(O_CLOEXEC); }

static int change_interest(aeEventLoop* loop, int fd, int before, int after) {
  struct kevent changes[2];
  int count = 0;
  for (int direction = AE_READABLE; direction <= AE_WRITABLE; ++direction) {
    if (!((before ^ after) & direction)) continue;
    EV_SET(&changes[count++], fd, direction == AE_READABLE ? EVFILT_READ : EVFILT_WRITE,
           after & direction ? EV_ADD : EV_DELETE, 0, 0, NULL);
  }
  return kevent(loop->queue, changes, count, NULL, 0, NULL);
}

static void collect(aeEventLoop* loop, int ms, Batch* batch) {
  const struct timespec limit = {ms / 1000, ms % 1000 * 1000000L};
  struct kevent events[BATCH];
  const int count = kevent(loop->queue, NULL, 0, events, BATCH, ms < 0 ? NULL : &limit);
  for (int at = 0; at < count; ++at) {
    add_entry(batch, events[at].ident,
              events[at].filter == EVFILT_READ ? AE_READABLE : AE_WRITABLE);
  }
}
