// The seven functions that ae-conform needs, for the loop in reactor.hpp. They translate, and
// decide nothing: whatever an adapter decides is not the loop's, and so goes unjudged.
#include <cerrno>

#include "reactor.hpp"

struct aeEventLoop;
using FileProc = void(aeEventLoop*, int fd, void* data, int mask);
using TimeProc = int(aeEventLoop*, long long id, void* data);
using FinalizerProc = void(aeEventLoop*, void* data);

// One for each C function, so that the loop sees whether two directions share a handler.
struct Handler final : Reactor::Watcher {
  void on_ready(int fd, Reactor::Directions ready) override;

  aeEventLoop* loop = nullptr;
  FileProc* proc = nullptr;
};

struct aeEventLoop {
  std::map<FileProc*, Handler> handlers;
  std::map<int, void*> data;
  Reactor reactor;
};

void Handler::on_ready(int fd, Reactor::Directions ready) {
  proc(loop, fd, loop->data[fd], (ready.read ? 1 : 0) | (ready.write ? 2 : 0));
}

static Reactor::Directions directions(int mask) { return {(mask & 1) != 0, (mask & 2) != 0}; }

extern "C" {

aeEventLoop* aeCreateEventLoop(int size) { return new aeEventLoop{{}, {}, Reactor{size}}; }

void aeDeleteEventLoop(aeEventLoop* loop) { delete loop; }

int aeProcessEvents(aeEventLoop* loop, int flags) {
  return loop->reactor.turn({(flags & 1) != 0, (flags & 2) != 0, (flags & 4) == 0});
}

int aeCreateFileEvent(aeEventLoop* loop, int fd, int mask, FileProc* proc, void* data) {
  Handler& handler = loop->handlers[proc];
  handler.loop = loop;
  handler.proc = proc;
  try {
    loop->reactor.watch(fd, directions(mask), handler);
  } catch (const std::out_of_range&) {
    errno = ERANGE;
    return -1;
  }
  loop->data[fd] = data;
  return 0;
}

void aeDeleteFileEvent(aeEventLoop* loop, int fd, int mask) {
  loop->reactor.unwatch(fd, directions(mask));
}

long long aeCreateTimeEvent(aeEventLoop* loop, long long milliseconds, TimeProc* proc, void* data,
                            FinalizerProc* finalizer) {
  const std::shared_ptr<void> owned{data, [=](void*) {
                                      if (finalizer != nullptr) finalizer(loop, data);
                                    }};
  return loop->reactor.schedule(Reactor::Delay{milliseconds}, [=](long long id) {
    const int period = proc(loop, id, owned.get());
    return period == -1 ? std::nullopt : std::optional{Reactor::Delay{period}};
  });
}

int aeDeleteTimeEvent(aeEventLoop* loop, long long id) { return loop->reactor.cancel(id) ? 0 : -1; }

}  // extern "C"
