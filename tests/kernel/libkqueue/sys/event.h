/* As much of <sys/event.h> as we use, from kqueue(2). It stands in for an installed libkqueue. */
#pragma once

#include <stdint.h>
#include <time.h>

#define EVFILT_READ (-1)
#define EVFILT_WRITE (-2)
#define EV_ADD 1
#define EV_DELETE 2

struct kevent {
  uintptr_t ident;
  short filter;
  unsigned short flags;
};

int kqueue(void);
int kevent(int queue, const struct kevent* changes, int change_count, struct kevent* events,
           int event_count, const struct timespec* timeout);
