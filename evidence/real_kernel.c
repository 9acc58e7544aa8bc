// Plain experiments for each clause that a packaged loop breaks, on the real kernel and clock.
// It shares nothing with the simulator or the checker, so that a failure seen here too is no
// artefact of theirs.
//
// It is preloaded into a subject, whose `main` never runs. AE_CLAUSE names the clause, and AE_NTH
// one of its experiments, from 0. The exit status is 0 if it held, and 77 if there is no such one.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "c_api/include/ae.h"

enum { NO_EXPERIMENT = 77, SIZE = 1000, HOUR = 3600000, NOW = AE_ALL_EVENTS | AE_DONT_WAIT };

static aeEventLoop* loop;
static int poller_fd;
static int fds[3];
static long long ids[2];
static int calls, finalized, depth;
static volatile sig_atomic_t interrupted;

// ---- Tools --------------------------------------------------------------------------------------

static void note_signal(int number) { interrupted = number; }

// Ends a sleep that would be long.
static void interrupt_soon(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, nullptr);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500000}, {0, 500000}}, nullptr);
}

static bool sleeps_long(void) {
  interrupt_soon();
  aeProcessEvents(loop, AE_ALL_EVENTS);
  return interrupted != 0;
}

static int new_socket(bool readable) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) _exit(NO_EXPERIMENT);
  if (readable && write(ends[1], "x", 1) != 1) _exit(NO_EXPERIMENT);
  return ends[0];
}

static long long microseconds(void) {
  struct timeval now;
  gettimeofday(&now, nullptr);
  return now.tv_sec * 1000000LL + now.tv_usec;
}

// Callbacks take the arguments of their type, and most have no use for them.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define HANDLER(name) static void name(aeEventLoop* unused, int fd, void* data, int mask)
#define TIMER(name) static int name(aeEventLoop* unused, long long id, void* data)
#define FINALIZER(name) static void name(aeEventLoop* unused, void* data)

// NOLINTBEGIN(misc-unused-parameters)
HANDLER(count_call) { ++calls; }
FINALIZER(count_finalizer) { ++finalized; }
TIMER(count_firing) { return ++calls, AE_NOMORE; }

static long long timer(long long delay, aeTimeProc* proc, aeEventFinalizerProc* finalizer) {
  return aeCreateTimeEvent(loop, delay, proc, nullptr, finalizer);
}

static int watch(int fd, int mask, aeFileProc* proc) {
  return aeCreateFileEvent(loop, fd, mask, proc, nullptr) == AE_OK ? fd : -1;
}

// ---- Experiments, each true if its clause held --------------------------------------------------

static bool set_3(void) {
  if ((loop = aeCreateEventLoop(0)) == nullptr) return true;
  timer(HOUR, count_firing, nullptr);
  return sleeps_long();
}

HANDLER(grow) { aeResizeSetSize(loop, 100 * SIZE); }
static bool set_5(void) {
  watch(watch(new_socket(true), AE_READABLE, grow), AE_WRITABLE, count_call);
  aeProcessEvents(loop, NOW);
  return calls == 1;
}

HANDLER(shrink) {
  for (int i = 0; i < 3; ++i) aeDeleteFileEvent(loop, fds[i], AE_READABLE);
  aeResizeSetSize(loop, 1);
}
static bool set_6(void) {
  for (int i = 0; i < 3; ++i) fds[i] = watch(new_socket(true), AE_READABLE, shrink);
  watch(dup2(new_socket(true), 0), AE_READABLE, count_call);  // last in the batch, and it stays
  aeProcessEvents(loop, NOW);
  return calls == 1;
}

static bool file_8(void) { return watch(INT_MIN, AE_READABLE, count_call) < 0; }

static bool file_9(void) {
  const int fd = watch(new_socket(false), AE_READABLE | AE_BARRIER, count_call);
  aeDeleteFileEvent(loop, fd, AE_READABLE);
  return aeGetFileEvents(loop, fd) == AE_NONE;
}

static bool file_10(void) {
  const int fd = new_socket(false);
  watch(fd, AE_NONE, count_call);
  return watch(fd, AE_READABLE, count_call) == fd;
}

static bool file_11_large(void) {
  enum { LARGE = 10128 };  // of a Redis server with the default maxclients
  loop = aeCreateEventLoop(LARGE);
  for (int fd = 0; fd < LARGE; ++fd) {
    if (aeGetFileEvents(loop, fd) != AE_NONE) return false;
  }
  return true;
}

// Two loops of one size are likely to have neighbouring arrays.
static bool file_11_grown(void) {
  enum { SMALL = 8 };
  aeEventLoop* grown = aeCreateEventLoop(SMALL);
  loop = aeCreateEventLoop(SMALL);
  watch(dup2(new_socket(false), 0), AE_READABLE, count_call);
  aeResizeSetSize(grown, 2 * SMALL);
  for (int fd = SMALL; fd < 2 * SMALL; ++fd) aeDeleteFileEvent(grown, fd, AE_READABLE);
  return aeGetFileEvents(loop, 0) == AE_READABLE;
}

static bool iter_4(void) {
  watch(new_socket(true), AE_READABLE, count_call);
  aeProcessEvents(loop, AE_TIME_EVENTS);
  return calls == 0;
}

static bool iter_9(void) {
  watch(new_socket(true), AE_READABLE, count_call);
  close(poller_fd);
  return aeProcessEvents(loop, NOW) == AE_ERR;
}

TIMER(stop) { return aeStop(loop), AE_NOMORE; }
static void stop_at_once(aeEventLoop* unused) { timer(0, stop, nullptr); }
static bool hook_3(void) {
  timer(HOUR, count_firing, nullptr);
  aeSetBeforeSleepProc(loop, stop_at_once);
  interrupt_soon();
  aeMain(loop);
  return !interrupted;
}

static bool sleep_5(void) {
  timer(HOUR, count_firing, nullptr);
  aeDeleteTimeEvent(loop, timer(10, count_firing, nullptr));
  return sleeps_long();
}

static bool sleep_6(void) {
  aeDeleteTimeEvent(loop, timer(0, count_firing, nullptr));
  sleeps_long();
  return true;
}

static bool sleep_8(void) {
  timer((1LL << 32) + 7, count_firing, nullptr);
  return sleeps_long();
}

static bool disp_8(void) {
  if (pipe(fds) != 0) _exit(NO_EXPERIMENT);
  watch(fds[0], AE_READABLE, count_call);
  close(fds[1]);
  aeProcessEvents(loop, NOW);
  return calls == 1;
}

HANDLER(replace_the_other) {
  const int other = fds[fd == fds[0]];
  aeDeleteFileEvent(loop, other, AE_READABLE);
  watch(dup2(new_socket(false), other), AE_READABLE, count_call);
}
static bool disp_10(void) {
  for (int i = 0; i < 2; ++i) fds[i] = watch(new_socket(true), AE_READABLE, replace_the_other);
  aeProcessEvents(loop, NOW);
  return calls == 0;
}

TIMER(hourly) { return ++calls, HOUR; }
static bool time_9(void) {
  timer(0, hourly, nullptr);
  for (int i = 0; i < 3; ++i) aeProcessEvents(loop, NOW);
  return calls == 1;
}

static bool time_12(void) {
  aeDeleteTimeEvent(loop, timer(HOUR, count_firing, count_finalizer));
  return aeDeleteTimeEvent(loop, -1) == AE_ERR;
}

static bool time_13(void) {
  timer(LLONG_MAX, count_firing, nullptr);
  aeProcessEvents(loop, NOW);
  if (calls > 0) return false;
  timer(LLONG_MIN, count_firing, nullptr);
  aeProcessEvents(loop, NOW);
  return calls == 1 && sleeps_long();
}

// Ends two timers. The newer one has `finalizer`.
static void end_two_timers(aeEventFinalizerProc* finalizer) {
  ids[0] = timer(HOUR, count_firing, count_finalizer);
  ids[1] = timer(HOUR, count_firing, finalizer);
  for (int i = 0; i < 2; ++i) aeDeleteTimeEvent(loop, ids[i]);
  for (int i = 0; i < 3; ++i) aeProcessEvents(loop, NOW);
}

FINALIZER(add_successor) { timer(0, count_firing, nullptr); }
static bool time_15(void) { return end_two_timers(add_successor), calls == 1; }

FINALIZER(nest_in_finalizer) { aeProcessEvents(loop, NOW); }
static bool nest_5(void) { return end_two_timers(nest_in_finalizer), finalized == 1; }

HANDLER(nest_in_handler) {
  char byte = 0;
  calls += recv(fd, &byte, 1, MSG_DONTWAIT) != 1;  // a call with nothing to read
  if (depth++ == 0) aeProcessEvents(loop, NOW);
}
static bool nest_2(void) {
  for (int i = 0; i < 3; ++i) watch(new_socket(true), AE_READABLE, nest_in_handler);
  aeProcessEvents(loop, NOW);
  return calls == 0;
}

TIMER(nest_in_timer) {
  if (calls++ == 0) aeProcessEvents(loop, NOW);
  return AE_NOMORE;
}
static bool nest_3(void) {
  timer(0, nest_in_timer, nullptr);
  aeProcessEvents(loop, NOW);
  return calls == 1;
}

TIMER(delete_self_and_nest) {
  aeDeleteTimeEvent(loop, id);
  aeProcessEvents(loop, NOW);
  _exit(finalized);
}
static bool nest_4(void) {
  timer(0, delete_self_and_nest, count_finalizer);
  aeProcessEvents(loop, NOW);
  return false;
}

static bool life_4(void) {
  timer(HOUR, count_firing, count_finalizer);
  aeDeleteEventLoop(loop);
  return finalized == 1;
}

FINALIZER(read_mask) { calls += aeGetFileEvents(loop, fds[0]) != AE_READABLE; }
static bool life_5(void) {
  fds[0] = watch(new_socket(false), AE_READABLE, count_call);
  timer(HOUR, count_firing, read_mask);
  aeDeleteEventLoop(loop);
  return calls == 0;
}

static bool clock_5(void) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    while (microseconds() % 1000 < 500) continue;
    const long long start = microseconds();
    timer(1, count_firing, nullptr);
    for (calls = 0; calls == 0;) aeProcessEvents(loop, NOW);
    if (microseconds() - start < 900) return false;
  }
  return true;
}

static bool poller_3(void) { return (fcntl(poller_fd, F_GETFD) & FD_CLOEXEC) != 0; }

static bool wait_5(void) {
  interrupt_soon();
  return aeWait(new_socket(false), AE_READABLE, 1LL << 32) == -1;
}
// NOLINTEND(misc-unused-parameters)

static const struct {
  const char* clause;
  bool (*holds)(void);
} experiments[] = {
    {"SET-3", set_3},           {"SET-5", set_5},           {"SET-6", set_6},
    {"FILE-8", file_8},         {"FILE-9", file_9},         {"FILE-10", file_10},
    {"FILE-11", file_11_large}, {"FILE-11", file_11_grown}, {"ITER-4", iter_4},
    {"ITER-9", iter_9},         {"HOOK-3", hook_3},         {"SLEEP-5", sleep_5},
    {"SLEEP-6", sleep_6},       {"SLEEP-8", sleep_8},       {"DISP-8", disp_8},
    {"DISP-10", disp_10},       {"TIME-9", time_9},         {"TIME-12", time_12},
    {"TIME-13", time_13},       {"TIME-15", time_15},       {"NEST-2", nest_2},
    {"NEST-3", nest_3},         {"NEST-4", nest_4},         {"NEST-5", nest_5},
    {"LIFE-4", life_4},         {"LIFE-5", life_5},         {"CLOCK-5", clock_5},
    {"POLLER-3", poller_3},     {"WAIT-5", wait_5},
};

__attribute__((constructor)) static void run_experiment(void) {
  const char* clause = getenv("AE_CLAUSE");
  const char* nth = getenv("AE_NTH");
  long to_skip = nth == nullptr ? 0 : strtol(nth, nullptr, 10);
  for (size_t i = 0; clause != nullptr && i < sizeof experiments / sizeof *experiments; ++i) {
    if (strcmp(clause, experiments[i].clause) != 0 || to_skip-- > 0) continue;
    poller_fd = dup(STDIN_FILENO);  // the lowest free number, which the poller will take
    close(poller_fd);
    loop = aeCreateEventLoop(SIZE);
    _exit(experiments[i].holds() ? 0 : 1);
  }
  _exit(NO_EXPERIMENT);
}
