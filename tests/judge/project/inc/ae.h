#ifndef AE_H
#define AE_H

#define AE_OK 0
#define AE_ERR -1
#define AE_NOMORE -1
#define AE_READABLE 1
#ifndef AE_WRITABLE
#define AE_WRITABLE 2
#endif
#define AE_FILE_EVENTS 1
#define AE_TIME_EVENTS 2
#define AE_DONT_WAIT 4
#define AE_CALL_BEFORE_SLEEP 8

#ifndef MORE_ARGUMENTS
#define MORE_ARGUMENTS
#endif

typedef struct aeEventLoop aeEventLoop;
typedef void aeFileProc(aeEventLoop*, int fd, void* data, int mask);
typedef int aeTimeProc(aeEventLoop*, long long id, void* data);
typedef void aeEventFinalizerProc(aeEventLoop*, void* data);
typedef void aeSleepProc(aeEventLoop*);

#ifdef AE_SETSIZE
aeEventLoop* aeCreateEventLoop(void);
#else
aeEventLoop* aeCreateEventLoop(int size MORE_ARGUMENTS);
#endif
void aeDeleteEventLoop(aeEventLoop*);
int aeCreateFileEvent(aeEventLoop*, int fd, int mask, aeFileProc*, void* data);
void aeDeleteFileEvent(aeEventLoop*, int fd, int mask);
long long aeCreateTimeEvent(aeEventLoop*, long long ms, aeTimeProc*, void*, aeEventFinalizerProc*);
int aeProcessEvents(aeEventLoop*, int flags);
void aeSetBeforeSleepProc(aeEventLoop*, aeSleepProc*);
void aeStop(aeEventLoop*);

#ifdef CANCEL_TAKES_A_POINTER
int aeDeleteTimeEvent(aeEventLoop*, void* id);
#else
int aeDeleteTimeEvent(aeEventLoop*, long long id);
#endif

#ifdef MAIN_TAKES_A_FLAG
void aeMain(aeEventLoop*, const int* quit);
#else
void aeMain(aeEventLoop*);
#endif

#endif
