#pragma once

#include <cerrno>
#include <chrono>
#include <system_error>
#include <type_traits>

#include "ae/descriptor_array.hpp"
#include "ae/event_loop.hpp"
#include "ae/shared.hpp"
#include "ae/wait.hpp"

struct aeEventLoop;

// The loop in ae's own terms: function pointers, client data, integers and errno. libae exports
// these calls and the property suite drives them, so what is tested is what ships.
namespace ae::classic {

inline constexpr int ok = 0;
inline constexpr int error = -1;

using FileProc = void(aeEventLoop*, int fd, void* client_data, int mask);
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

// What a FileProc is called with, besides its descriptor and mask.
struct FileContext {
  aeEventLoop* handle;
  DescriptorArray<Shared<void*>> client_data{};  // FILE-5: both directions share one
};

// A FileProc as a handler: one function is one handler, which is what DISP-5 compares. It owns
// nothing, so one thread may call it while another replaces it. Redis's own benchmark registers
// descriptors on loops that other threads are running.
class ProcHandler {
 public:
  using Identity = Shared<FileProc*>;

  ProcHandler() = default;
  ProcHandler(const FileContext& context, FileProc* proc) : context_(&context), proc_(proc) {}

  explicit operator bool() const { return proc_.get() != nullptr; }
  bool operator==(const ProcHandler& other) const { return is(other.proc_); }

  [[nodiscard]] Identity identity() const { return proc_; }
  [[nodiscard]] bool is(const Identity& other) const { return proc_.get() == other.get(); }

  void operator()(int fd, Mask ready) const {
    const FileContext* const context = context_.get();
    FileProc* const proc = proc_.get();
    if (context == nullptr || proc == nullptr) return;  // another thread has just deleted it
    proc(context->handle, fd, context->client_data[fd].get(), bits(ready));
  }

 private:
  Shared<const FileContext*> context_;
  Shared<FileProc*> proc_;
};

template <Poller P, Clock C>
class Loop {
 public:
  // Callbacks are given `handle` as their loop.
  template <class System>
  Loop(aeEventLoop* handle, System& system, int set_size)
      : handle_(handle), loop_(system, set_size) {}

  // For the calls that need no translation.
  EventLoop<P, C, ProcHandler>* operator->() { return &loop_; }

  int create_file_event(int fd, int mask, FileProc* proc, void* client_data) {
    const auto set_client_data = [&] { files_.client_data.make(fd) = client_data; };
    return status(loop_.watch(fd, Mask{mask}, {files_, proc}, set_client_data));
  }

  [[nodiscard]] void* file_client_data(int fd) const {
    return loop_.watched(fd) == Mask::none ? nullptr : files_.client_data[fd].get();
  }

  // Valkey's callbacks return `long long`.
  template <class Period = int>
  long long create_time_event(long long milliseconds,
                              std::type_identity_t<Period (*)(aeEventLoop*, long long, void*)> proc,
                              void* client_data, FinalizerProc* finalizer_proc) {
    if (proc == nullptr) return fail(std::errc::invalid_argument);
    const auto handler = [handle = handle_, proc, client_data](TimerId id) -> Again {
      constexpr int ae_no_more = -1;
      const Period period = proc(handle, static_cast<long long>(id), client_data);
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

  aeEventLoop* handle_;
  SleepHook before_sleep_{handle_};
  SleepHook after_sleep_{handle_};
  FileContext files_{handle_};
  EventLoop<P, C, ProcHandler> loop_;  // last, because its finalizers may use the members above
};

}  // namespace ae::classic
