// libev, re-arming in place with ev_timer_again.
#include <ev.h>

#include <deque>

#include "bench/trials/workloads.hpp"

namespace ae::bench {
namespace {

class Libev {
 public:
  explicit Libev(std::size_t timers) : timers_(timers) {
    const auto fire = [](struct ev_loop*, ev_timer* timer, int) {
      auto& self = *static_cast<Libev*>(timer->data);
      if (--self.awaited == 0) self.quit();
    };
    for (ev_timer& timer : timers_) {
      timer.cb = fire;
      timer.data = this;
    }
  }

  void start(std::size_t timer, Millis delay) {
    ev_timer_set(&timers_[timer], seconds(delay), 0);
    ev_timer_start(loop_, &timers_[timer]);
  }
  void stop(std::size_t timer) { ev_timer_stop(loop_, &timers_[timer]); }
  void restart(std::size_t timer, Millis delay) {
    timers_[timer].repeat = seconds(delay);
    ev_timer_again(loop_, &timers_[timer]);
  }

  template <class Link>
  void watch(Link& link) {
    ev_io& watcher = watchers_.emplace_back();
    watcher.cb = [](struct ev_loop*, ev_io* io, int) {
      static_cast<Link*>(io->data)->on_readable();
    };
    watcher.data = &link;
    ev_io_set(&watcher, link.fd, EV_READ);
    ev_io_start(loop_, &watcher);
  }

  void iterate() { ev_run(loop_, EVRUN_NOWAIT); }
  void run() { ev_run(loop_, 0); }
  void quit() { ev_break(loop_, EVBREAK_ONE); }

  std::size_t awaited = 0;

 private:
  static double seconds(Millis delay) { return std::chrono::duration<double>{delay}.count(); }

  struct ev_loop* loop_ = ev_loop_new(EVBACKEND_EPOLL);
  std::vector<ev_timer> timers_;
  std::deque<ev_io> watchers_;
};

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  ae::bench::run_trial<ae::bench::Libev>(ae::bench::Order{{argv + 1, argv + argc}});
}
