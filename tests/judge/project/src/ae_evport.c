#include <fcntl.h>
#include <port.h>

static int open_queue(void) {
  const int port = port_create();
  if (port >= 0) fcntl(port, F_SETFD, FD_CLOEXEC);
  return port;
}

static int change_interest(aeEventLoop* loop, int fd, int before, int after) {
#ifdef NEVER_DISSOCIATES
  after |= before;
#endif
  if (after == 0) return port_dissociate(loop->queue, PORT_SOURCE_FD, fd);
  const int events = (after & AE_READABLE ? POLLIN : 0) | (after & AE_WRITABLE ? POLLOUT : 0);
  return port_associate(loop->queue, PORT_SOURCE_FD, fd, events, NULL);
}

static void collect(aeEventLoop* loop, int ms, Batch* batch) {
  const struct timespec limit = {ms / 1000, ms % 1000 * 1000000L};
  port_event_t events[BATCH];
  uint_t count = 1;
  if (port_getn(loop->queue, events, BATCH, &count, ms < 0 ? NULL : &limit) < 0) return;
  for (uint_t at = 0; at < count; ++at) {
    const int fd = events[at].portev_object;
    if (events[at].portev_events & ~POLLOUT) add_entry(batch, fd, AE_READABLE);
    if (events[at].portev_events & ~POLLIN) add_entry(batch, fd, AE_WRITABLE);
    change_interest(loop, fd, 0, loop->slots[fd].mask);
  }
}
