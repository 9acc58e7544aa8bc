#pragma once

#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <array>
#include <cerrno>
#include <concepts>
#include <cstring>
#include <optional>
#include <span>

#include "sim_poller/libc/channel.hpp"
#include "sim_poller/libc/system_call.hpp"

// The library that is preloaded into a spawned program. The common calls come in through
// entry_points.cpp. Linux's Syscall User Dispatch turns every other system call that is not made
// through `ae_gate` into a SIGSYS, which is slower, but sees the C library's own calls too: those
// of stdio, of getaddrinfo and of every kind of lock.
//
// It may be entered from inside malloc, and before any constructor has run. So it allocates
// nothing, and its variables are all initialised at compile time.
namespace ae::sim::libc {

// gate.cpp has these in assembly.
extern "C" long ae_gate(long number, long a, long b, long c, long d, long e, long f);
extern "C" void ae_return_from_signal();
extern "C" [[noreturn]] void ae_resume(const ucontext_t* context);
void begin_trapping();  // for this thread

// A real system call. It returns a negated errno.
long natively(long number, auto... arguments) {
  const std::array<long, 6> words{word(arguments)...};
  return ae_gate(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// A system call of the program's.
struct Trap : SystemCall {
  [[nodiscard]] long pass() const {
    return ae_gate(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  }

  ucontext_t* context = nullptr;  // none if it came through an entry point
};

// Each answers the calls that are its business.
using Answer = std::optional<long>;
Answer descriptor_call(const Trap& trap);
Answer file_call(const Trap& trap);
Answer thread_call(const Trap& trap);
Answer signal_call(const Trap& trap);
Answer clock_call(const Trap& trap);
Answer machine_call(const Trap& trap);

// ---- Asking the runner (channel.cpp) ------------------------------------------------------------

extern Channel* channel;
extern int running_thread;  // its slot
inline Channel::Slot& slot(int thread) {
  return channel->threads[static_cast<std::size_t>(thread)];
}

struct Argument {
  Argument() = default;
  Argument(std::integral auto number) : value(static_cast<long>(number)) {}

  long value = 0;
  iovec buffer{};
  std::span<const iovec> parts{};  // in place of `buffer`: these, from the byte `skip` on
  std::size_t skip = 0;
  std::size_t size = 0;
  bool is_given = false;
  bool is_returned = false;
};

// A null pointer makes an empty buffer.
Argument given(const void* bytes, std::size_t size);
Argument returned(void* bytes, std::size_t size);
Argument updated(void* bytes, std::size_t size);
inline Argument text(const char* string) {
  return given(string, string == nullptr ? 0 : std::strlen(string));
}

long ask_with(long number, std::span<const Argument> arguments);
long ask(long number, auto... arguments) {
  return ask_with(number, std::array<Argument, sizeof...(arguments)>{Argument{arguments}...});
}
void await_turn(int thread);

inline long not_modelled(const Trap& trap, const char* remark = nullptr) {
  return ask(unmodelled, trap.number, text(remark));
}
inline long refuse(const Trap& trap, int error, const char* remark = nullptr) {
  ask(refused, trap.number, text(remark));
  return -error;
}

// ---- Signals (signals.cpp) ----------------------------------------------------------------------

enum class Delivery : std::uint8_t { none, ignored, handled, handled_with_restart };

void handle_signals(void (*on_trap)(ucontext_t&));
stack_t signal_stack_of(int thread);
Delivery deliver(int signal);
void publish_mask(Signals blocked);  // which Linux has already
void set_mask(Signals blocked);

// Changes the mask until the call returns, as ppoll does. False if that let a handler run.
bool wait_with_mask(const Signals* mask);

// ---- The rest -----------------------------------------------------------------------------------

long read_clock(clockid_t clock);  // in microseconds
long get_time(const SystemCall& call);

inline constexpr long invalid_deadline = -2;
long deadline_after(const timespec* timeout);
long deadline_at(clockid_t clock, const timespec* time);
timespec time_until(long deadline);

long fill_with_entropy(char* bytes, std::size_t size);
int thread_with_id(int tid);  // its slot, or -1

}  // namespace ae::sim::libc
