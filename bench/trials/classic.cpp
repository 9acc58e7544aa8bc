// Whichever ae the process holds, through its C functions. This library is preloaded into a
// packaged Redis, or beside libae, and ends the process before its main begins.
#include "bench/trials/workloads.hpp"
#include "c_api/include/ae.h"

// Redis sets its clock up in main.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* monotonicInit();

namespace ae::bench {
namespace {

class Classic {
 public:
  explicit Classic(std::size_t timers) : ids_(timers) {}

  void start(std::size_t timer, Millis delay) {
    const auto fire = [](aeEventLoop* loop, long long, void* self) {
      if (--static_cast<Classic*>(self)->awaited == 0) aeStop(loop);
      return AE_NOMORE;
    };
    ids_[timer] = aeCreateTimeEvent(loop_, delay.count(), fire, this, nullptr);
  }
  void stop(std::size_t timer) { aeDeleteTimeEvent(loop_, ids_[timer]); }
  void restart(std::size_t timer, Millis delay) {
    stop(timer);
    start(timer, delay);
  }

  template <class Link>
  void watch(Link& link) {
    const auto serve = [](aeEventLoop*, int, void* data, int) {
      static_cast<Link*>(data)->on_readable();
    };
    require(aeCreateFileEvent(loop_, link.fd, AE_READABLE, serve, &link) == AE_OK, "to register");
  }

  void iterate() { aeProcessEvents(loop_, AE_ALL_EVENTS | AE_DONT_WAIT); }
  void run() { aeMain(loop_); }
  void quit() { aeStop(loop_); }

  std::size_t awaited = 0;

 private:
  aeEventLoop* loop_ = aeCreateEventLoop(set_size);
  std::vector<long long> ids_;
};

// The GNU C library hands constructors the program's arguments.
[[gnu::constructor]] void take_over(int argc, char** argv) {
  if (monotonicInit != nullptr) monotonicInit();
  run_trial<Classic>(Order{{argv + 1, argv + argc}});
}

}  // namespace
}  // namespace ae::bench
