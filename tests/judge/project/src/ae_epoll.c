#include <sys/epoll.h>

static int open_queue(void) { return epoll_create1(EPOLL_CLOEXEC); }

static int change_interest(aeEventLoop* loop, int fd, int before, int after) {
  struct epoll_event event = {0};
  event.events = (after & AE_READABLE ? EPOLLIN : 0) | (after & AE_WRITABLE ? EPOLLOUT : 0);
  event.data.fd = fd;
  const int op = before == 0 ? EPOLL_CTL_ADD : after == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  return epoll_ctl(loop->queue, op, fd, &event);
}

static void collect(aeEventLoop* loop, int ms, Batch* batch) {
  struct epoll_event events[BATCH];
  const int count = epoll_wait(loop->queue, events, BATCH, ms);
  for (int at = 0; at < count; ++at) {
    if (events[at].events & ~EPOLLOUT) add_entry(batch, events[at].data.fd, AE_READABLE);
    if (events[at].events & ~EPOLLIN) add_entry(batch, events[at].data.fd, AE_WRITABLE);
  }
}
