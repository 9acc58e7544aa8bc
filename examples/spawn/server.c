/* An echo server in plain C on edge-triggered epoll. It knows nothing of the simulator.
 *
 *   server PORT [MISTAKE]
 *
 * It is right, unless it is told to make one of the five mistakes of ../mistakes. */
#define _GNU_SOURCE
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { MOST_FDS = 16384, ACCEPT_BATCH = 1000, RETRY_MS = 10 };

struct connection {
  bool is_open;
  int idle_timer;
  char* unsent;
  size_t unsent_size;
};

static struct connection connections[MOST_FDS];
static int epoll;
static int listener;
static int accept_again_in = -1; /* milliseconds, or -1 for the next edge */
static int flush_again = -1;     /* a descriptor */
static const char* mistake = "";

static bool makes(const char* name) { return strcmp(mistake, name) == 0; }

/* An event names its connection, and says whether it is that connection's timer that has fired. */
static int watch(int fd, uint32_t events, int connection) {
  struct epoll_event event = {events | EPOLLET,
                              {.u64 = (uint64_t)connection * 2 + (fd != connection)}};
  return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static void drop(int fd, bool failed) {
  struct connection* connection = &connections[fd];
  if (connection->idle_timer >= 0 && !(failed && makes("timer_leak")))
    close(connection->idle_timer);
  free(connection->unsent);
  *connection = (struct connection){0};
  close(fd);
}

static void flush(int fd) {
  struct connection* connection = &connections[fd];
  while (connection->is_open && connection->unsent_size > 0) {
    const ssize_t count = send(fd, connection->unsent, connection->unsent_size, MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN) {
        drop(fd, true);
      } else if (makes("zero_timeout")) {
        flush_again = fd;
      }
      return;
    }
    connection->unsent_size -= (size_t)count;
    memmove(connection->unsent, connection->unsent + count, connection->unsent_size);
  }
}

static void reply(int fd, const char* bytes, size_t size) {
  struct connection* connection = &connections[fd];
  if (!connection->is_open || size == 0) return;
  connection->unsent = realloc(connection->unsent, connection->unsent_size + size);
  if (connection->unsent == nullptr) abort();
  memcpy(connection->unsent + connection->unsent_size, bytes, size);
  connection->unsent_size += size;
  flush(fd);
}

static void receive(int fd) {
  char buffer[1024];
  while (connections[fd].is_open) {
    const ssize_t count = read(fd, buffer, sizeof buffer);
    if (count <= 0) {
      if (count == 0 || errno != EAGAIN) drop(fd, count < 0);
      return;
    }
    /* Real replies often go out in two pieces, a header and a body. */
    reply(fd, buffer, 1);
    reply(fd, buffer + 1, (size_t)count - 1);
    if (makes("read_once")) return;
  }
}

static void welcome(int fd) {
  const int on = 1;
  if (!makes("no_delay")) setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  connections[fd] = (struct connection){.is_open = true, .idle_timer = timer};
  const struct itimerspec an_hour = {.it_value = {.tv_sec = 3600}};
  if (timer < 0 || timerfd_settime(timer, 0, &an_hour, nullptr) < 0 ||
      watch(timer, EPOLLIN, fd) < 0 || watch(fd, EPOLLIN | EPOLLOUT, fd) < 0) {
    drop(fd, false);
  }
}

/* A batch is capped, in fairness to the clients that are already here. */
static void accept_batch(void) {
  for (int accepted = 0; accepted < ACCEPT_BATCH; ++accepted) {
    const int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK);
    if (fd < 0) {
      accept_again_in = errno == EAGAIN ? -1 : RETRY_MS;
      return;
    }
    fd < MOST_FDS ? welcome(fd) : (void)close(fd);
  }
  accept_again_in = makes("capped_batch") ? -1 : 0;
}

static void serve(void) {
  struct epoll_event events[256];
  const int count = epoll_wait(epoll, events, 256, flush_again >= 0 ? 0 : accept_again_in);
  bool connecting = accept_again_in >= 0;
  for (int i = 0; i < count; ++i) {
    const int fd = (int)(events[i].data.u64 / 2);
    if (fd == listener) {
      connecting = true;
    } else if (events[i].data.u64 % 2 == 1) {
      if (connections[fd].is_open) drop(fd, false);
    } else {
      flush(fd);
      if (events[i].events != EPOLLOUT) receive(fd);
    }
  }
  if (flush_again >= 0) {
    const int fd = flush_again;
    flush_again = -1;
    flush(fd);
  }
  /* Last, so that no event in the batch can be taken for a new connection's. */
  if (connecting) accept_batch();
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("usage: server PORT [MISTAKE]\n", stderr);
    return 2;
  }
  if (argc > 2) mistake = argv[2];
  const struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)atoi(argv[1])),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  epoll = epoll_create1(0);
  listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) < 0 ||
      listen(listener, 4096) < 0 || watch(listener, EPOLLIN, listener) < 0) {
    perror("listening");
    return 1;
  }
  for (;;) serve();
}
