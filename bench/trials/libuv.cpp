// libuv, with poll handles, which are lighter than its streams.
#include <uv.h>

#include <deque>

#include "bench/trials/workloads.hpp"

namespace ae::bench {
namespace {

class Libuv {
 public:
  explicit Libuv(std::size_t timers) : timers_(timers) {
    loop_->data = this;
    for (uv_timer_t& timer : timers_) uv_timer_init(loop_, &timer);
  }

  void start(std::size_t timer, Millis delay) {
    const auto fire = [](uv_timer_t* handle) {
      auto& self = *static_cast<Libuv*>(handle->loop->data);
      if (--self.awaited == 0) self.quit();
    };
    uv_timer_start(&timers_[timer], fire, static_cast<std::uint64_t>(delay.count()), 0);
  }
  void stop(std::size_t timer) { uv_timer_stop(&timers_[timer]); }
  void restart(std::size_t timer, Millis delay) { start(timer, delay); }

  template <class Link>
  void watch(Link& link) {
    uv_poll_t& watcher = watchers_.emplace_back();
    uv_poll_init_socket(loop_, &watcher, link.fd);
    watcher.data = &link;
    uv_poll_start(&watcher, UV_READABLE, [](uv_poll_t* handle, int, int) {
      static_cast<Link*>(handle->data)->on_readable();
    });
  }

  void iterate() { uv_run(loop_, UV_RUN_NOWAIT); }
  void run() { uv_run(loop_, UV_RUN_DEFAULT); }
  void quit() { uv_stop(loop_); }

  std::size_t awaited = 0;

 private:
  uv_loop_t* loop_ = uv_default_loop();
  std::vector<uv_timer_t> timers_;
  std::deque<uv_poll_t> watchers_;
};

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  ae::bench::run_trial<ae::bench::Libuv>(ae::bench::Order{{argv + 1, argv + argc}});
}
