#include "conformance/ae/agent/loading.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "conformance/ae/channel.hpp"

namespace ae::conformance {
namespace {

using properties::Api;

std::uint64_t monotonic_microseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(duration_cast<std::chrono::microseconds>(now).count());
}

// A fork may have made a plain function of the same name.
bool is_variable(const void* address) {
  Dl_info where{};
  void* symbol = nullptr;
  return dladdr1(address, &where, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
         ELF64_ST_TYPE(static_cast<ElfW(Sym)*>(symbol)->st_info) == STT_OBJECT;
}

}  // namespace

void give_up(const char* cause) {
  std::fputs(cause, stderr);
  _exit(EXIT_FAILURE);
}

Api load_subject() {
  void* subject = RTLD_DEFAULT;
  if (const char* library = std::getenv(channel::library_variable)) {
    subject = dlopen(library, RTLD_NOW);
    if (subject == nullptr) give_up(dlerror());
  }
  const auto find = [subject]<class T>(T*& pointer, const char* name) {
    pointer = reinterpret_cast<T*>(dlsym(subject, name));
  };

  // From Redis 6.2 the clock is this pointer. `main` would set it, perhaps to the CPU's counter.
  std::uint64_t (**clock)() = nullptr;
  find(clock, "getMonotonicUs");
  if (clock != nullptr && is_variable(static_cast<void*>(clock))) *clock = monotonic_microseconds;

  Api api;
  find(api.create, "aeCreateEventLoop");
  find(api.destroy, "aeDeleteEventLoop");
  find(api.process, "aeProcessEvents");
  find(api.watch, "aeCreateFileEvent");
  find(api.unwatch, "aeDeleteFileEvent");
  find(api.add_timer, "aeCreateTimeEvent");
  find(api.cancel, "aeDeleteTimeEvent");
  find(api.main, "aeMain");
  find(api.stop, "aeStop");
  find(api.size, "aeGetSetSize");
  find(api.resize, "aeResizeSetSize");
  find(api.mask, "aeGetFileEvents");
  find(api.data, "aeGetFileClientData");
  find(api.reschedule, "aeRescheduleTimeEvent");
  find(api.before_sleep, "aeSetBeforeSleepProc");
  find(api.after_sleep, "aeSetAfterSleepProc");
  find(api.set_dont_wait, "aeSetDontWait");
  find(api.wait, "aeWait");
  find(api.backend, "aeGetApiName");
  return api;
}

}  // namespace ae::conformance
