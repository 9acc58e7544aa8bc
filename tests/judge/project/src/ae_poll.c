#include <poll.h>

static int open_queue(void) { return -2; }
static int change_interest(aeEventLoop* loop, int fd, int before, int after) { return 0; }

static void collect(aeEventLoop* loop, int ms, Batch* batch) {
  struct pollfd fds[BATCH] = {0};
  int count = 0;
  for (int fd = 0; fd < loop->end && count < BATCH; ++fd) {
    const int mask = loop->slots[fd].mask;
    fds[count].fd = fd;
    fds[count].events = (mask & AE_READABLE ? POLLIN : 0) | (mask & AE_WRITABLE ? POLLOUT : 0);
    if (mask != 0) ++count;
  }
  if (poll(fds, count, ms) <= 0) return;
  for (int at = 0; at < count; ++at) {
    if (fds[at].revents & ~POLLOUT) add_entry(batch, fds[at].fd, AE_READABLE);
    if (fds[at].revents & ~POLLIN) add_entry(batch, fds[at].fd, AE_WRITABLE);
  }
}
