#include "conformance/ae/agent/loading.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "conformance/ae/channel.hpp"

namespace ae::conformance {
namespace {

using properties::Api;

EntryPoints subject;
const link_map* image = nullptr;
long stop_flag = 0;  // wide enough for whichever integer the subject takes it for
const Api::Loop* loop_in_main = nullptr;

template <class T>
T* at(std::uint64_t address) {
  return reinterpret_cast<T*>(image->l_addr + address);
}

// In full, since a fork may take a size_t where ae takes an int.
template <class T>
using Widened = std::conditional_t<std::is_same_v<T, int>, long, T>;

// A function ignores arguments that it does not have, and those that a fork has added are zero.
template <Function function, class Result, class... Arguments>
Result call(Arguments... arguments) {
  using Padded = Result(Widened<Arguments>..., long, long, long, long);
  return at<Padded>(subject[function])(arguments..., 0, 0, 0, 0);
}

template <Function function, class Result, class... Arguments>
void find(Result (*&pointer)(Arguments...)) {
  if (subject[function] != 0) pointer = call<function, Result, Arguments...>;
}

template <std::optional<std::size_t> EntryPoints::* member, class Value>
void set(Api::Loop* loop, Value value) {
  std::memcpy(reinterpret_cast<char*>(loop) + *(subject.*member), &value, sizeof value);
}

// Does what the subject's own callers do, where it has no function for the purpose.
void stand_in_for_functions(Api& api) {
  if (api.before_sleep == nullptr && subject.before_sleep_member) {
    api.before_sleep = set<&EntryPoints::before_sleep_member, Api::SleepProc*>;
  }
  if (api.after_sleep == nullptr && subject.after_sleep_member) {
    api.after_sleep = set<&EntryPoints::after_sleep_member, Api::SleepProc*>;
  }
  if (subject.main_takes_stop_flag) {
    api.stop = [](Api::Loop* loop) {
      if (loop == loop_in_main) stop_flag = -1;
    };
    api.main = [](Api::Loop* loop) {
      stop_flag = 0;
      loop_in_main = loop;
      call<Function::main, void>(loop, &stop_flag);
    };
  } else if (api.stop == nullptr && subject.stop_member) {
    api.stop = [](Api::Loop* loop) { set<&EntryPoints::stop_member>(loop, true); };
  }
  if (api.backend == nullptr && subject.backend_name.front() != '\0') {
    api.backend = []() -> const char* { return subject.backend_name.data(); };
  }
}

std::uint64_t monotonic_microseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(duration_cast<std::chrono::microseconds>(now).count());
}

}  // namespace

void give_up(const char* cause) {
  std::fputs(cause, stderr);
  _exit(EXIT_FAILURE);
}

Api load_subject(const EntryPoints& entry_points) {
  subject = entry_points;
  // Without the variable, this opens the program itself.
  void* handle = dlopen(std::getenv(channel::library_variable), RTLD_NOW);
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&image)) != 0) {
    give_up(dlerror());
  }
  // `main` would set the clock, perhaps to the CPU's counter.
  if (subject.clock_pointer != 0) {
    *at<std::uint64_t (*)()>(subject.clock_pointer) = monotonic_microseconds;
  }

  Api api;
  find<Function::create>(api.create);
  find<Function::destroy>(api.destroy);
  find<Function::process>(api.process);
  find<Function::watch>(api.watch);
  find<Function::unwatch>(api.unwatch);
  find<Function::add_timer>(api.add_timer);
  find<Function::cancel>(api.cancel);
  find<Function::main>(api.main);
  find<Function::stop>(api.stop);
  find<Function::size>(api.size);
  find<Function::resize>(api.resize);
  find<Function::mask>(api.mask);
  find<Function::data>(api.data);
  find<Function::before_sleep>(api.before_sleep);
  find<Function::after_sleep>(api.after_sleep);
  find<Function::set_dont_wait>(api.set_dont_wait);
  find<Function::wait>(api.wait);
  find<Function::reschedule>(api.reschedule);
  find<Function::backend>(api.backend);
  stand_in_for_functions(api);
  return api;
}

std::uint64_t address_in_subject(std::uintptr_t address) {
  Dl_info ignored{};
  void* owner = nullptr;
  const bool is_known =
      dladdr1(reinterpret_cast<void*>(address), &ignored, &owner, RTLD_DL_LINKMAP) != 0;
  return is_known && owner == image ? address - image->l_addr : 0;
}

}  // namespace ae::conformance
