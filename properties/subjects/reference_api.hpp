#pragma once

#include <chrono>
#include <system_error>

#include "ae/classic.hpp"
#include "properties/subjects/api.hpp"

namespace ae::properties {

// The C functions of ae::classic::Loop<P, C>.
template <class P, class C, class System>
class ReferenceApi {
 public:
  // For the loops created from now on.
  static void use(System& system) { system_ = &system; }

  static Api functions() {
    using Handle = aeEventLoop*;
    return {
        .create = [](int size) -> Handle {
          try {
            return reinterpret_cast<Handle>(new Loop{size});
          } catch (const std::system_error&) {
            return nullptr;
          }
        },
        .destroy = [](Handle h) { delete &loop(h); },
        .process = [](Handle h, int flags) { return loop(h).process_events(flags); },
        .watch = [](Handle h, auto... rest) { return loop(h).create_file_event(rest...); },
        .unwatch = [](Handle h, int fd, int mask) { loop(h)->unwatch(fd, Mask{mask}); },
        .add_timer =
            [](Handle h, auto... rest) {
              return loop(h).template create_time_event<long long>(rest...);
            },
        .cancel = [](Handle h, long long id) { return loop(h).delete_time_event(id); },
        .main = [](Handle h) { classic::status(loop(h)->run()); },
        .stop = [](Handle h) { loop(h)->stop(); },
        .size = [](Handle h) { return loop(h)->set_size(); },
        .resize = [](Handle h, int size) { return classic::status(loop(h)->resize(size)); },
        .mask = [](Handle h, int fd) { return bits(loop(h)->watched(fd)); },
        .data = [](Handle h, int fd) { return loop(h).file_client_data(fd); },
        .reschedule =
            [](Handle h, long long id, long long delay) {
              return loop(h)->reschedule(TimerId{id}, Millis{delay}) ? ae_ok : ae_err;
            },
        .before_sleep = [](Handle h, auto* proc) { loop(h).set_before_sleep(proc); },
        .after_sleep = [](Handle h, auto* proc) { loop(h).set_after_sleep(proc); },
        .set_dont_wait = [](Handle h, int on) { loop(h)->set_dont_wait(on != 0); },
        .wait = [](auto... arguments) { return classic::wait(*system_, arguments...); },
        .backend = []() -> const char* { return P::name; },
    };
  }

 private:
  struct Loop : classic::Loop<P, C> {
    explicit Loop(int size)
        : classic::Loop<P, C>(reinterpret_cast<aeEventLoop*>(this), *system_, size) {}
  };

  static Loop& loop(aeEventLoop* handle) { return *reinterpret_cast<Loop*>(handle); }

  // C functions carry no context.
  static inline thread_local System* system_ = nullptr;
};

}  // namespace ae::properties
