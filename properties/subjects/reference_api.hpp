#pragma once

#include <chrono>
#include <system_error>

#include "ae/classic.hpp"
#include "properties/subjects/api.hpp"

namespace ae::properties {

// The C functions of ae::classic::Loop<P, C>. There is one loop at a time in each thread.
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
            loop_ = new Loop{handle(), *system_, size};
            return handle();
          } catch (const std::system_error&) {
            return nullptr;
          }
        },
        .destroy = [](Handle) { delete loop_; },
        .process = [](Handle, int flags) { return loop_->process_events(flags); },
        .watch = [](Handle, auto... arguments) { return loop_->create_file_event(arguments...); },
        .unwatch = [](Handle, int fd, int mask) { (*loop_)->unwatch(fd, Mask{mask}); },
        .add_timer = [](Handle,
                        auto... arguments) { return loop_->create_time_event(arguments...); },
        .cancel = [](Handle, long long id) { return loop_->delete_time_event(id); },
        .main = [](Handle) { classic::status((*loop_)->run()); },
        .stop = [](Handle) { (*loop_)->stop(); },
        .size = [](Handle) { return (*loop_)->set_size(); },
        .resize = [](Handle, int size) { return classic::status((*loop_)->resize(size)); },
        .mask = [](Handle, int fd) { return bits((*loop_)->watched(fd)); },
        .data = [](Handle, int fd) { return loop_->file_client_data(fd); },
        .reschedule =
            [](Handle, long long id, long long delay) {
              return (*loop_)->reschedule(TimerId{id}, Millis{delay}) ? ae_ok : ae_err;
            },
        .before_sleep = [](Handle, auto* proc) { loop_->set_before_sleep(proc); },
        .after_sleep = [](Handle, auto* proc) { loop_->set_after_sleep(proc); },
        .set_dont_wait = [](Handle, int on) { (*loop_)->set_dont_wait(on != 0); },
        .wait = [](auto... arguments) { return classic::wait(*system_, arguments...); },
        .backend = []() -> const char* { return P::name; },
    };
  }

 private:
  using Loop = classic::Loop<P, C>;

  static aeEventLoop* handle() { return reinterpret_cast<aeEventLoop*>(&loop_); }

  // C functions carry no context. Not a smart pointer, because finalizers use it during deletion.
  static inline thread_local Loop* loop_ = nullptr;
  static inline thread_local System* system_ = nullptr;
};

}  // namespace ae::properties
