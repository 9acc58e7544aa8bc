// epoll or select, and aeWait.
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "loop.h"

#define ON_TIMERFD (ON("timerfd") && !ON_SELECT)
#define ON_SHORT_BATCH (ON("short-batch") || ON("starve") || ON("drop-last-of-full-batch"))

enum { THE_ALARM = -1 };

// glibc declares it only from 2.35 on.
int epoll_pwait2(int epoll, struct epoll_event* events, int room, const struct timespec* timeout,
                 const sigset_t* mask);

bool open_backend(Loop* loop) {
  if (ON_SELECT) return true;
  loop->epoll = epoll_create1(ON("POLLER-3") ? 0 : EPOLL_CLOEXEC);
  if (loop->epoll < 0 || !ON_TIMERFD) return loop->epoll >= 0;
  loop->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  struct epoll_event event = {.events = EPOLLIN, .data.fd = THE_ALARM};
  if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, loop->alarm, &event) != 0) abort();
  return true;
}

void close_backend(Loop* loop) {
  if (!ON_SELECT) close(loop->epoll);
  if (ON_TIMERFD) close(loop->alarm);
}

bool change_interest(Loop* loop, int fd, int before, int after) {
  if (ON_SELECT) return true;
  struct epoll_event event = {.data.fd = fd};
  if (after & READABLE) event.events |= EPOLLIN;
  if (after & WRITABLE) event.events |= EPOLLOUT;
  if (ON("POLLER-2")) event.events |= EPOLLET;
  const int change = before == 0 ? EPOLL_CTL_ADD : after == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  return epoll_ctl(loop->epoll, change, fd, &event) == 0;
}

static int in_milliseconds(long long timeout) {
  const long long whole = timeout < 0 ? -1 : (timeout + 999) / 1000;
  if (whole > INT_MAX && ON("checked-narrowing")) abort();
  return whole > INT_MAX && !ON("SLEEP-8") ? INT_MAX : (int)whole;
}

static struct timespec as_timespec(long long time) {
  return (struct timespec){.tv_sec = time / 1000000, .tv_nsec = time % 1000000 * 1000};
}

static int wait_on_epoll(Loop* loop, long long timeout, struct epoll_event* events, int room) {
  if (ON_TIMERFD) {
    const struct itimerspec alarm = {.it_value = as_timespec(timeout > 0 ? timeout : 0)};
    timerfd_settime(loop->alarm, 0, &alarm, nullptr);
    if (timeout > 0) timeout = -1;
  }
  if (!ON("epoll_pwait2")) return epoll_wait(loop->epoll, events, room, in_milliseconds(timeout));
  const struct timespec exact = as_timespec(timeout);
  return epoll_pwait2(loop->epoll, events, room, timeout < 0 ? nullptr : &exact, nullptr);
}

static int poll_epoll(Loop* loop, long long timeout, Entry* batch) {
  struct epoll_event events[LARGEST_BATCH];
  int room = ON_SHORT_BATCH ? SHORT_BATCH : LARGEST_BATCH;
  if (ON("POLLER-5") && loop->end < room) room = loop->end;
  if (loop->size <= 0) room = loop->size;
  const int count = wait_on_epoll(loop, timeout, events, room);
  int entries = 0;
  for (int i = 0; i < count; ++i) {
    if (events[i].data.fd == THE_ALARM) continue;
    int mask =
        (events[i].events & EPOLLIN ? READABLE : 0) | (events[i].events & EPOLLOUT ? WRITABLE : 0);
    if (events[i].events & (EPOLLHUP | EPOLLERR)) {
      mask |= (ON("DISP-8") ? 0 : READABLE) | (ON("DISP-9") ? 0 : WRITABLE);
    }
    batch[entries++] = (Entry){events[i].data.fd, mask};
  }
  return count < 0 ? count : entries;
}

static int poll_select(Loop* loop, long long timeout, Entry* batch) {
  fd_set reading, writing;
  FD_ZERO(&reading);
  FD_ZERO(&writing);
  const int end = loop->end < FD_SETSIZE ? loop->end : FD_SETSIZE;
  for (int fd = 0; fd < end; ++fd) {
    if (loop->slots[fd].mask & READABLE) FD_SET(fd, &reading);
    if (loop->slots[fd].mask & WRITABLE) FD_SET(fd, &writing);
  }
  const struct timespec exact = as_timespec(timeout);
  if (pselect(end, &reading, &writing, nullptr, timeout < 0 ? nullptr : &exact, nullptr) < 0)
    return -1;

  const int room = ON_SHORT_BATCH ? SHORT_BATCH : LARGEST_BATCH;
  const int first = ON_SHORT_BATCH && !ON("starve") ? loop->next_turn : 0;
  int entries = 0;
  for (int turn = 0; turn < end && entries < room; ++turn) {
    const int fd = (first + turn) % end;
    const int mask =
        (FD_ISSET(fd, &reading) ? READABLE : 0) | (FD_ISSET(fd, &writing) ? WRITABLE : 0);
    if (mask == 0) continue;
    batch[entries++] = (Entry){fd, mask};
    loop->next_turn = fd + 1;
  }
  return entries;
}

int poll_backend(Loop* loop, long long timeout, Entry* batch) {
  return ON_SELECT ? poll_select(loop, timeout, batch) : poll_epoll(loop, timeout, batch);
}

int aeWait(int fd, int mask, long long milliseconds) {
  if (ON("WAIT-6") && fd >= FD_SETSIZE) abort();  // as a fortified FD_SET does
  struct pollfd entry = {.fd = fd};
  entry.events = (short)((mask & READABLE ? POLLIN : 0) | (mask & WRITABLE ? POLLOUT : 0));
  if (ON("WAIT-2") && milliseconds > 0) ++milliseconds;
  if (ON("WAIT-5")) milliseconds = (int)milliseconds;
  const struct timespec timeout = as_timespec(milliseconds * 1000);
  const int ready = ppoll(&entry, 1, milliseconds < 0 ? nullptr : &timeout, nullptr);
  if (ready <= 0) return ON("WAIT-4") ? 0 : ready;
  if (ON("WAIT-1")) poll(nullptr, 0, 1);
  const int trouble = ON("WAIT-3") ? 0 : POLLHUP | POLLERR;
  return (entry.revents & POLLIN ? READABLE : 0) |
         (entry.revents & (POLLOUT | trouble) ? WRITABLE : 0);
}
