// A small ae that can be made wrong in any one way, or different in any legal one, to see what
// ae-conform makes of it. With no switch on, it conforms strictly. It shares nothing with the
// reference.
//
// AE_SWITCHES lists the switches that are on, with spaces between. ON("TIME-3") breaks that clause,
// or for a MAY makes the other choice. Names in lower case are designs, or the faults that
// evidence/switches.py lists.
#pragma once

#include <stdbool.h>

bool is_switched_on(const char* name);

// Each use looks its switch up once.
#define ON(name)                           \
  __extension__({                          \
    static int on = -1;                    \
    if (on < 0) on = is_switched_on(name); \
    on != 0;                               \
  })

#define ON_SELECT (ON("select") || ON("POLLER-4"))

enum { AE_OK = 0, AE_ERR = -1, AE_NOMORE = -1 };
enum { READABLE = 1, WRITABLE = 2, DIRECTIONS = 3, BARRIER = 4 };
enum { FILES = 1, TIMERS = 2, DONT_WAIT = 4, BEFORE_SLEEP = 8, AFTER_SLEEP = 16 };
enum { LARGEST_BATCH = 512, SHORT_BATCH = 3 };

typedef struct aeEventLoop Loop;
typedef struct Timer Timer;
typedef void aeFileProc(Loop*, int fd, void* data, int mask);
typedef long long aeTimeProc(Loop*, long long id, void* data);
typedef void aeEventFinalizerProc(Loop*, void* data);
typedef void aeBeforeSleepProc(Loop*);

typedef struct {
  int mask;
  aeFileProc* reader;
  aeFileProc* writer;
  void* data;
  long long stale_up_to;  // what this poll and earlier ones reported of it no longer holds
} Slot;

typedef struct {
  int fd, mask;
} Entry;

struct aeEventLoop {
  int size;
  int end;  // one past the highest registered descriptor
  int depth;
  bool stopped, dont_wait;
  long long polls;
  Slot* slots;
  aeBeforeSleepProc* before_sleep;
  aeBeforeSleepProc* after_sleep;

  int epoll, alarm, own_pipe[2];
  int next_turn;  // the descriptor at which a short batch on select begins

  Timer* timers;
  Timer* graveyard;
  long long ids, passes, latest_reading, reading_at_pass, latest_date;
  bool must_reset;
};

// backend.c. Times are in microseconds, and -1 is no timeout.
bool open_backend(Loop* loop);
void close_backend(Loop* loop);
bool change_interest(Loop* loop, int fd, int before, int after);
int poll_backend(Loop* loop, long long timeout, Entry* batch);

// timers.c
long long read_clock(Loop* loop);
long long time_to_next_timer(Loop* loop);
int run_timers(Loop* loop);
void destroy_timers(Loop* loop);
