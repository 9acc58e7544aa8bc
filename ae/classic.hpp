#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <utility>
#include <vector>

#include "ae/event_loop.hpp"
#include "ae/wait.hpp"

struct aeEventLoop;

// The loop in ae's own terms: function pointers, client data, integers and errno. libae exports
// these calls and the property suite drives them, so what is tested is what ships.
namespace ae::classic {

inline constexpr int ok = 0;
inline constexpr int error = -1;

using FileProc = void(aeEventLoop*, int fd, void* client_data, int mask);
using TimeProc = int(aeEventLoop*, long long id, void* client_data);
using FinalizerProc = void(aeEventLoop*, void* client_data);
using SleepProc = void(aeEventLoop*);

inline int fail(std::errc cause) {
  errno = static_cast<int>(cause);
  return error;
}

inline int status(Result<> result) { return result ? ok : fail(result.error()); }

template <PollSystem S>
int wait(S& system, int fd, int mask, long long milliseconds) {
  const Timeout timeout =
      milliseconds < 0 ? forever : Delay{std::chrono::milliseconds{milliseconds}}.length();
  const auto ready = ae::wait(system, fd, Mask{mask}, timeout);
  return ready ? bits(*ready) : fail(ready.error());
}

template <Poller P, Clock C>
class Loop {
 public:
  // Callbacks are given `handle` as their loop.
  template <class System>
  Loop(aeEventLoop* handle, System& system, int set_size)
      : handle_(handle), loop_(system, set_size) {}

  // For the calls that need no translation.
  EventLoop<P, C>* operator->() { return &loop_; }

  int create_file_event(int fd, int mask, FileProc* proc, void* client_data) {
    const Mask before = loop_.watched(fd);
    if (const auto watched = loop_.watch(fd, Mask{mask}, handler_for(proc)); !watched) {
      return fail(watched.error());
    }
    const auto index = static_cast<std::size_t>(fd);
    try {
      if (index >= client_data_.size()) client_data_.resize(index + 1);
    } catch (...) {
      loop_.unwatch(fd, Mask::all - before);
      throw;
    }
    client_data_[index] = client_data;
    return ok;
  }

  [[nodiscard]] void* file_client_data(int fd) const {
    return loop_.watched(fd) == Mask::none ? nullptr : client_data_[static_cast<std::size_t>(fd)];
  }

  long long create_time_event(long long milliseconds, TimeProc* proc, void* client_data,
                              FinalizerProc* finalizer_proc) {
    if (proc == nullptr) return fail(std::errc::invalid_argument);
    const auto handler = [handle = handle_, proc, client_data](TimerId id) -> Again {
      constexpr int ae_no_more = -1;
      const int period = proc(handle, static_cast<long long>(id), client_data);
      return period == ae_no_more ? no_more : std::chrono::milliseconds{period};
    };
    const auto finalizer = [handle = handle_, finalizer_proc, client_data] {
      finalizer_proc(handle, client_data);
    };
    return static_cast<long long>(
        loop_.add_timer(std::chrono::milliseconds{milliseconds}, handler,
                        finalizer_proc == nullptr ? Finalizer{} : Finalizer{finalizer}));
  }

  int delete_time_event(long long id) {
    return loop_.cancel(TimerId{id}) ? ok : fail(std::errc::no_such_file_or_directory);
  }

  int process_events(int flags) {
    const auto processed = loop_.run_once(Run{flags});
    return processed ? *processed : fail(processed.error());
  }

  void set_before_sleep(SleepProc* proc) { loop_.before_sleep(before_sleep_.calling(proc)); }
  void set_after_sleep(SleepProc* proc) { loop_.after_sleep(after_sleep_.calling(proc)); }

 private:
  // Made in advance, because the calls that set a hook have no way to fail.
  struct SleepHook {
    Hook calling(SleepProc* replacement) {
      proc = replacement;
      return proc == nullptr ? Hook{} : hook;
    }

    aeEventLoop* handle;
    SleepProc* proc = nullptr;
    Hook hook = [this] { proc(handle); };
  };

  // One function is one handler, which is what the no-double-call rule compares.
  FileHandler handler_for(FileProc* proc) {
    if (proc == nullptr) return {};
    const auto known = std::ranges::find(handlers_, proc, &KnownProc::first);
    if (known != handlers_.end()) return known->second;
    const auto handler = [this, proc](int fd, Mask ready) {
      proc(handle_, fd, client_data_[static_cast<std::size_t>(fd)], bits(ready));
    };
    return handlers_.emplace_back(proc, handler).second;
  }

  using KnownProc = std::pair<FileProc*, FileHandler>;

  aeEventLoop* handle_;
  SleepHook before_sleep_{handle_};
  SleepHook after_sleep_{handle_};
  std::vector<void*> client_data_;   // one for each descriptor, shared by its directions
  std::vector<KnownProc> handlers_;  // as many as the program has functions: a handful
  EventLoop<P, C> loop_;             // last, because its finalizers may use the members above
};

}  // namespace ae::classic
