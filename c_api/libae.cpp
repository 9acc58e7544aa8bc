// ae.h over the default loop. ae/classic.hpp does the translation; this adds the exception barrier.
#include <cerrno>
#include <exception>
#include <new>
#include <system_error>

#include "ae/classic.hpp"
#include "c_api/include/ae.h"
#include "real_pollers/default_loop.hpp"

struct aeEventLoop : ae::classic::Loop<ae::DefaultPoller, ae::DefaultClock> {
  explicit aeEventLoop(int set_size) : Loop(this, ae::real_system, set_size) {}
};

namespace {

template <class R>
R or_errno(R failed, auto call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (...) {
    if (!std::current_exception()) throw;  // not C++'s: pthread_cancel has to unwind the thread
    errno = ECANCELED;                     // a callback threw
  }
  return failed;
}

}  // namespace

aeEventLoop* aeCreateEventLoop(int setsize) {
  return or_errno<aeEventLoop*>(nullptr, [&] { return new aeEventLoop{setsize}; });
}

void aeDeleteEventLoop(aeEventLoop* loop) { delete loop; }
int aeGetSetSize(aeEventLoop* loop) { return (*loop)->set_size(); }

int aeResizeSetSize(aeEventLoop* loop, int setsize) {
  return ae::classic::status((*loop)->resize(setsize));
}

char* aeGetApiName() { return const_cast<char*>(ae::DefaultPoller::name); }

int aeCreateFileEvent(aeEventLoop* loop, int fd, int mask, aeFileProc* proc, void* clientData) {
  return or_errno(AE_ERR, [&] { return loop->create_file_event(fd, mask, proc, clientData); });
}

void aeDeleteFileEvent(aeEventLoop* loop, int fd, int mask) {
  (*loop)->unwatch(fd, ae::Mask{mask});
}
int aeGetFileEvents(aeEventLoop* loop, int fd) { return bits((*loop)->watched(fd)); }
void* aeGetFileClientData(aeEventLoop* loop, int fd) { return loop->file_client_data(fd); }

long long aeCreateTimeEvent(aeEventLoop* loop, long long milliseconds, aeTimeProc* proc,
                            void* clientData, aeEventFinalizerProc* finalizerProc) {
  return or_errno<long long>(AE_ERR, [&] {
    return loop->create_time_event(milliseconds, proc, clientData, finalizerProc);
  });
}

int aeDeleteTimeEvent(aeEventLoop* loop, long long id) { return loop->delete_time_event(id); }

// Flattened, because each return that spans a system call is mispredicted.
[[gnu::flatten]] int aeProcessEvents(aeEventLoop* loop, int flags) {
  return or_errno(AE_ERR, [&] { return loop->process_events(flags); });
}

void aeMain(aeEventLoop* loop) {
  if (or_errno(AE_ERR, [&] { return ae::classic::status((*loop)->run()); }) == AE_OK) errno = 0;
}

void aeStop(aeEventLoop* loop) { (*loop)->stop(); }
void aeSetBeforeSleepProc(aeEventLoop* loop, aeBeforeSleepProc* proc) {
  loop->set_before_sleep(proc);
}
void aeSetAfterSleepProc(aeEventLoop* loop, aeBeforeSleepProc* proc) {
  loop->set_after_sleep(proc);
}
void aeSetDontWait(aeEventLoop* loop, int noWait) { (*loop)->set_dont_wait(noWait != 0); }

int aeWait(int fd, int mask, long long milliseconds) {
  return ae::classic::wait(ae::real_system, fd, mask, milliseconds);
}
