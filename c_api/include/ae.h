/* The C interface of Redis 7.4's ae, over the reference loop. SPEC.md says what each call does.
 *
 * A call that fails returns AE_ERR or NULL and sets errno: ENOMEM if memory ran out, in which case
 * it has changed nothing. No C++ exception leaves these functions.
 *
 * A loop belongs to the thread that runs it. As with ae, other threads may call aeCreateFileEvent,
 * aeDeleteFileEvent and aeStop meanwhile; docs/c.md says what to expect of that. */
#ifndef AE_REFERENCE_AE_H
#define AE_REFERENCE_AE_H

/* Redis's ae.h includes its clock's header, and the rest of Redis counts on that. */
#if defined(__has_include) && !defined(AE_WITHOUT_MONOTONIC_H)
#if __has_include("monotonic.h")
#include "monotonic.h"
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define AE_OK 0
#define AE_ERR (-1)

/* Masks. */
#define AE_NONE 0
#define AE_READABLE 1
#define AE_WRITABLE 2
#define AE_BARRIER 4 /* write before read, instead of after */

/* Flags of aeProcessEvents. */
#define AE_FILE_EVENTS 1
#define AE_TIME_EVENTS 2
#define AE_ALL_EVENTS (AE_FILE_EVENTS | AE_TIME_EVENTS)
#define AE_DONT_WAIT 4
#define AE_CALL_BEFORE_SLEEP 8
#define AE_CALL_AFTER_SLEEP 16

#define AE_NOMORE (-1) /* a timer's result, to end it */
#define AE_DELETED_EVENT_ID (-1)

#define AE_NOTUSED(variable) ((void)(variable))

typedef struct aeEventLoop aeEventLoop;

typedef void aeFileProc(aeEventLoop* loop, int fd, void* clientData, int mask);
typedef int aeTimeProc(aeEventLoop* loop, long long id, void* clientData);
typedef void aeEventFinalizerProc(aeEventLoop* loop, void* clientData);
typedef void aeBeforeSleepProc(aeEventLoop* loop); /* the type of both hooks */

#pragma GCC visibility push(default)

/* Descriptors from 0 to setsize - 1 can be registered. */
aeEventLoop* aeCreateEventLoop(int setsize);
void aeDeleteEventLoop(aeEventLoop* loop);
int aeGetSetSize(aeEventLoop* loop);
int aeResizeSetSize(aeEventLoop* loop, int setsize);
char* aeGetApiName(void);

int aeCreateFileEvent(aeEventLoop* loop, int fd, int mask, aeFileProc* proc, void* clientData);
void aeDeleteFileEvent(aeEventLoop* loop, int fd, int mask);
int aeGetFileEvents(aeEventLoop* loop, int fd);
void* aeGetFileClientData(aeEventLoop* loop, int fd);

/* Returns the timer's id. The finalizer may be NULL. */
long long aeCreateTimeEvent(aeEventLoop* loop, long long milliseconds, aeTimeProc* proc,
                            void* clientData, aeEventFinalizerProc* finalizerProc);
int aeDeleteTimeEvent(aeEventLoop* loop, long long id);

int aeProcessEvents(aeEventLoop* loop, int flags);
/* Returns with errno 0 after aeStop, or with errno set if an iteration fails. */
void aeMain(aeEventLoop* loop);
void aeStop(aeEventLoop* loop);
void aeSetBeforeSleepProc(aeEventLoop* loop, aeBeforeSleepProc* proc);
void aeSetAfterSleepProc(aeEventLoop* loop, aeBeforeSleepProc* proc);
void aeSetDontWait(aeEventLoop* loop, int noWait);

int aeWait(int fd, int mask, long long milliseconds);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
