#include <sys/select.h>

static int open_queue(void) { return -2; }

static int change_interest(aeEventLoop* loop, int fd, int before, int after) {
  return fd < FD_SETSIZE ? 0 : -1;
}

static void collect(aeEventLoop* loop, int ms, Batch* batch) {
  struct timeval limit = {ms / 1000, ms % 1000 * 1000L};
  fd_set reading = {0}, writing = {0};
  for (int fd = 0; fd < loop->end; ++fd) {
    if (loop->slots[fd].mask & AE_READABLE) FD_SET(fd, &reading);
    if (loop->slots[fd].mask & AE_WRITABLE) FD_SET(fd, &writing);
  }
  if (select(loop->end, &reading, &writing, NULL, ms < 0 ? NULL : &limit) <= 0) return;
  for (int fd = 0; fd < loop->end; ++fd) {
    if (FD_ISSET(fd, &reading)) add_entry(batch, fd, AE_READABLE);
    if (FD_ISSET(fd, &writing)) add_entry(batch, fd, AE_WRITABLE);
  }
}
