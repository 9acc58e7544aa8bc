/* kqueue(2), as FreeBSD's manual gives it, for building a BSD backend on Linux. The libc layer
 * defines these calls on the simulated kernel. It serves EVFILT_READ and EVFILT_WRITE, and refuses
 * the other filters with ENOTSUP. */
#ifndef AE_SIM_SYS_EVENT_H
#define AE_SIM_SYS_EVENT_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define EVFILT_READ (-1)
#define EVFILT_WRITE (-2)
#define EVFILT_AIO (-3)
#define EVFILT_VNODE (-4)
#define EVFILT_PROC (-5)
#define EVFILT_SIGNAL (-6)
#define EVFILT_TIMER (-7)
#define EVFILT_USER (-11)

#define EV_ADD 0x0001
#define EV_DELETE 0x0002
#define EV_ENABLE 0x0004
#define EV_DISABLE 0x0008
#define EV_ONESHOT 0x0010
#define EV_CLEAR 0x0020
#define EV_RECEIPT 0x0040
#define EV_DISPATCH 0x0080
#define EV_ERROR 0x4000
#define EV_EOF 0x8000

#define NOTE_TRIGGER 0x01000000

struct timespec;

struct kevent {
  uintptr_t ident;
  short filter;
  unsigned short flags;
  unsigned int fflags;
  int64_t data;
  void* udata;
};

/* `event` is evaluated once, since callers write EV_SET(&changes[count++], ...). */
#define EV_SET(event, ident_, filter_, flags_, fflags_, data_, udata_) \
  do {                                                                 \
    struct kevent* ev_set_target = (event);                            \
    ev_set_target->ident = (uintptr_t)(ident_);                        \
    ev_set_target->filter = (short)(filter_);                          \
    ev_set_target->flags = (unsigned short)(flags_);                   \
    ev_set_target->fflags = (unsigned int)(fflags_);                   \
    ev_set_target->data = (int64_t)(data_);                            \
    ev_set_target->udata = (void*)(udata_);                            \
  } while (0)

#ifdef __cplusplus
extern "C" {
#endif

int kqueue(void);
int kqueue1(int flags); /* O_CLOEXEC */
int kevent(int queue, const struct kevent* changes, int change_count, struct kevent* events,
           int event_count, const struct timespec* timeout);

#ifdef __cplusplus
}
#endif

#endif
