/* Makes the calls that a spawned program may, and prints what each gives. The test runs it on Linux
 * and in a simulation, and compares the two. It prints no port, no time and no address in memory.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define SHOW(call) show(#call, (long)(call))

static long show(const char* call, long result) {
  printf("%s = %ld %s\n", call, result, result < 0 ? strerrorname_np(errno) : "");
  return result;
}

static char buffer[1 << 20];

static int ready_for(int fd, short events, int milliseconds) {
  struct pollfd entry = {fd, events, 0};
  return poll(&entry, 1, milliseconds) < 0 ? -1 : entry.revents;
}

static void show_host(const struct sockaddr_storage* address, socklen_t length) {
  char host[64] = "local";
  if (address->ss_family != AF_UNIX) {
    getnameinfo((const struct sockaddr*)address, length, host, sizeof host, nullptr, 0,
                NI_NUMERICHOST);
  }
  printf("%s in %u bytes\n", host, length);
}

/* A blocking client and server. Port 0 is any free one. */
static void converse(const void* own, socklen_t own_length) {
  const int family = ((const struct sockaddr*)own)->sa_family;
  struct sockaddr_storage address;
  struct sockaddr* const place = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int listener = socket(family, SOCK_STREAM, 0);
  const int client = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  SHOW(bind(listener, own, own_length));
  SHOW(accept(listener, nullptr, nullptr));
  SHOW(listen(listener, 4));
  SHOW(getsockname(listener, place, &length));
  SHOW(bind(client, place, length));
  SHOW(getpeername(client, place, &(socklen_t){0}));
  SHOW(connect(client, place, length));
  SHOW(connect(client, place, length));
  length = sizeof address;
  const int server = accept4(listener, place, &length, SOCK_NONBLOCK);
  show_host(&address, length);
  SHOW(fcntl(server, F_GETFL) & O_NONBLOCK);
  SHOW(fcntl(client, F_GETFD));
  SHOW(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
  SHOW(read(server, buffer, 1));
  SHOW(recv(client, buffer, 1, MSG_DONTWAIT));

  struct iovec parts[] = {{"ab", 2}, {"", 0}, {"cde", 3}};
  static struct iovec too_many[2000];
  SHOW(writev(client, too_many, 2000));
  SHOW(sendmsg(client, &(struct msghdr){.msg_iov = too_many, .msg_iovlen = 2000}, 0));
  SHOW(writev(client, parts, 3));
  SHOW(ready_for(server, POLLIN, -1));
  int unread = 0;
  SHOW(ioctl(server, FIONREAD, &unread) + unread);
  struct iovec rooms[] = {{buffer, 1}, {buffer + 1, 9}};
  SHOW(recvmsg(server, &(struct msghdr){.msg_iov = rooms, .msg_iovlen = 2}, 0));
  printf("%.5s\n", buffer);

  const struct timeval brief = {0, 2000};
  SHOW(setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
  SHOW(read(client, buffer, 1));
  SHOW(shutdown(client, SHUT_WR));
  SHOW(ready_for(server, POLLIN | POLLRDHUP, -1));
  SHOW(send(client, "x", 1, MSG_NOSIGNAL));
  close(server);
  close(client);
  close(listener);
}

/* A backlog of 0 holds one connection. The next goes unanswered until there is room. */
static void overflow_a_backlog(const struct sockaddr_in* loopback) {
  struct sockaddr_in address = *loopback;
  struct sockaddr* const place = (struct sockaddr*)&address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  SHOW(bind(listener, place, sizeof address) + listen(listener, 0));
  getsockname(listener, place, &(socklen_t){sizeof address});
  const int first = socket(AF_INET, SOCK_STREAM, 0);
  const int second = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  SHOW(connect(first, place, sizeof address));
  SHOW(ready_for(listener, POLLIN, -1));
  SHOW(connect(second, place, sizeof address));
  SHOW(ready_for(second, POLLOUT, 20));
  SHOW(connect(second, place, sizeof address));
  SHOW(write(second, "x", 1));
  close(accept(listener, nullptr, nullptr));
  SHOW(ready_for(second, POLLOUT, -1));
  int error = -1;
  SHOW(getsockopt(second, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) + error);
  close(second);
  close(first);
  close(listener);
}

static void count_and_time(void) {
  const int epoll = epoll_create(1);
  const int counter = eventfd(2, EFD_SEMAPHORE | EFD_NONBLOCK);
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u64 = 77}};
  SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event));
  SHOW(epoll_wait(epoll, &event, 1, 0));
  struct itimerspec setting = {.it_value = {0, 1000000}};
  SHOW(timerfd_settime(timer, 0, &setting, nullptr));
  SHOW(epoll_wait(epoll, &event, 1, -1) + (long)event.data.u64);
  SHOW(epoll_wait(epoll, &event, 1, 1));
  uint64_t count = 0;
  SHOW(read(timer, &count, 4));
  SHOW(read(timer, &count, 8) + (long)count);
  SHOW(write(timer, &count, 8));
  SHOW(timerfd_gettime(timer, &setting) + setting.it_value.tv_nsec);
  for (int i = 0; i < 3; ++i) SHOW(read(counter, &count, 8));

  fd_set reading;
  FD_ZERO(&reading);
  FD_SET(counter, &reading);
  struct timeval brief = {0, 1000};
  SHOW(select(counter + 1, &reading, nullptr, nullptr, &brief) + brief.tv_usec);
  SHOW(FD_ISSET(counter, &reading));
  close(timer);
  close(counter);
  close(epoll);
}

/* A real file and a simulated pipe take their numbers from one series. */
static void number_descriptors(void) {
  int ends[2];
  SHOW(pipe(ends));
  const int file = open("/dev/null", O_RDONLY);
  SHOW(file - ends[0]);
  close(ends[0]);
  const int copy = dup(file);
  SHOW(copy - ends[0]);
  SHOW(dup2(file, ends[1]) - ends[0]);
  SHOW(read(ends[1], buffer, 1));
  close(ends[1]);
  close(copy);
  close(file);
}

static int big_pipe[2];
static sem_t finished;

static void* write_a_lot(void* result) {
  static char bytes[sizeof buffer];
  *(long*)result = write(big_pipe[1], bytes, sizeof bytes);
  close(big_pipe[1]);
  sem_post(&finished);
  return nullptr;
}

static void use_a_thread(void) {
  SHOW(pipe(big_pipe) + sem_init(&finished, 0, 0));
  struct timespec now;
  struct timeval* volatile nowhere = nullptr;
  SHOW(gettimeofday(nowhere, nullptr));
  SHOW(clock_gettime(1000, &now));
  clock_gettime(CLOCK_REALTIME, &now);
  SHOW(sem_timedwait(&finished, &now));
  long written = 0;
  long total = 0;
  pthread_t thread;
  SHOW(pthread_create(&thread, nullptr, write_a_lot, &written));
  for (long count; (count = read(big_pipe[0], buffer, sizeof buffer)) > 0;) total += count;
  SHOW(sem_wait(&finished) + pthread_join(thread, nullptr));
  SHOW(written);
  SHOW(total);
  close(big_pipe[0]);
}

static void* read_for_ever(void* fd) { return (void*)read(*(int*)fd, buffer, 1); }

static void cancel_a_thread(void) {
  int ends[2];
  pthread_t thread;
  void* result = nullptr;
  SHOW(pipe(ends) + pthread_create(&thread, nullptr, read_for_ever, ends));
  SHOW(poll(nullptr, 0, 1) + pthread_cancel(thread));
  SHOW(pthread_join(thread, &result) + (result == PTHREAD_CANCELED));
  close(ends[0]);
  close(ends[1]);
}

/* These pass by the C library's functions, as those that it makes for itself do. */
static void make_raw_calls(void) {
  int ends[2];
  SHOW(syscall(SYS_pipe, ends) + syscall(SYS_write, ends[1], "x", 1));
  struct pollfd entry = {ends[0], POLLIN, 0};
  SHOW(syscall(SYS_poll, &entry, 1, -1) + entry.revents);
  struct timeval brief = {0, 1000};
  SHOW(syscall(SYS_select, 0, nullptr, nullptr, nullptr, &brief) + brief.tv_usec);
  SHOW(syscall(SYS_accept, ends[0], nullptr, nullptr));
  SHOW(syscall(SYS_epoll_create, 0));
  const int epoll = (int)syscall(SYS_epoll_create, 1);
  const int counter = (int)syscall(SYS_eventfd, 1);
  struct epoll_event event = {EPOLLIN, {.u64 = 5}};
  SHOW(syscall(SYS_epoll_ctl, epoll, EPOLL_CTL_ADD, counter, &event));
  SHOW(syscall(SYS_epoll_wait, epoll, &event, 1, -1) + (long)event.data.u64);
  for (int fd = ends[0]; fd <= counter; ++fd) SHOW(syscall(SYS_close, fd));
}

/* An option that changes nothing still needs a socket. */
static void set_options(void) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  int value = 1;
  SHOW(setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &value, sizeof value));
  SHOW(setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &value, sizeof value));
  SHOW(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &value, sizeof value));
  for (int i = 0; i < 2; ++i) SHOW(setsockopt(fd + 1, SOL_SOCKET, SO_KEEPALIVE, &value, 4));
  SHOW(getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &value, &(socklen_t){sizeof value}) + value);
  close(fd);
}

static volatile sig_atomic_t handled;
static void count_signal(int number) { handled += number; }

static void use_signals(void) {
  signal(SIGUSR1, count_signal);
  signal(SIGPIPE, count_signal);
  SHOW(raise(SIGUSR1) + handled);
  sigset_t blocked;
  sigset_t none;
  sigemptyset(&none);
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  SHOW(kill(getpid(), SIGUSR1) + handled);
  SHOW(ppoll(nullptr, 0, nullptr, &none));
  SHOW(handled);
  SHOW(kill(getpid(), SIGUSR1) + handled);
  SHOW(sigwaitinfo(&blocked, nullptr));
  SHOW(sigtimedwait(&blocked, nullptr, &(struct timespec){0, 1000}));
  SHOW(raise(SIGUSR1) + sigprocmask(SIG_SETMASK, &none, nullptr));
  SHOW(handled);
  int ends[2];
  SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) + close(ends[0]));
  SHOW(write(ends[1], "x", 1));
  SHOW(handled);
}

int main(int argc, char** argv) {
  const struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  struct sockaddr_un local = {.sun_family = AF_UNIX};
  if (argc < 2) return 2;
  strncpy(local.sun_path, argv[1], sizeof local.sun_path - 1);
  converse(&ipv4, sizeof ipv4);
  converse(&local, sizeof local);
  if (argc > 2) converse(&ipv6, sizeof ipv6);
  overflow_a_backlog(&ipv4);
  count_and_time();
  number_descriptors();
  use_a_thread();
  cancel_a_thread();
  make_raw_calls();
  set_options();
  use_signals();
  return 0;
}
