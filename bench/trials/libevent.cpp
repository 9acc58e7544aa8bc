// libevent, with no locks, its change list, and a common timeout for re-arming.
#include <event2/event.h>
#include <event2/event_struct.h>

#include "bench/trials/workloads.hpp"

namespace ae::bench {
namespace {

class Libevent {
 public:
  explicit Libevent(std::size_t timers) : timers_(timers) {
    event_config* config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    base_ = event_base_new_with_config(config);
    const auto fire = [](int, short, void* data) {
      auto& self = *static_cast<Libevent*>(data);
      if (--self.awaited == 0) self.quit();
    };
    for (event& timer : timers_) event_assign(&timer, base_, -1, 0, fire, this);
  }

  void start(std::size_t timer, Millis delay) {
    const timeval timeout = timeval_of(delay);
    event_add(&timers_[timer], &timeout);
  }
  void stop(std::size_t timer) { event_del(&timers_[timer]); }
  void restart(std::size_t timer, Millis delay) {
    if (delay != common_delay_) {
      const timeval timeout = timeval_of(delay);
      common_timeout_ = event_base_init_common_timeout(base_, &timeout);
      common_delay_ = delay;
    }
    event_add(&timers_[timer], common_timeout_);
  }

  template <class Link>
  void watch(Link& link) {
    const auto serve = [](int, short, void* data) { static_cast<Link*>(data)->on_readable(); };
    event_add(event_new(base_, link.fd, EV_READ | EV_PERSIST, serve, &link), nullptr);
  }

  void iterate() { event_base_loop(base_, EVLOOP_ONCE | EVLOOP_NONBLOCK); }
  void run() { event_base_dispatch(base_); }
  void quit() { event_base_loopbreak(base_); }

  std::size_t awaited = 0;

 private:
  static timeval timeval_of(Millis delay) {
    return {.tv_sec = delay / 1s, .tv_usec = delay % 1s / 1us};
  }

  event_base* base_ = nullptr;
  std::vector<event> timers_;
  Millis common_delay_ = Millis::min();
  const timeval* common_timeout_ = nullptr;
};

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  ae::bench::run_trial<ae::bench::Libevent>(ae::bench::Order{{argv + 1, argv + argc}});
}
