#include "conformance/ae/agent/crash.hpp"

#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>

#include "conformance/ae/agent/loading.hpp"

namespace ae::conformance {
namespace {

Crash* latest_crash = nullptr;
bool records_stacks = false;

// Nothing says how to unwind from an address where there is no code, so go back into the call.
void undo_wild_call([[maybe_unused]] mcontext_t& registers, [[maybe_unused]] std::uint64_t target) {
#if defined(__x86_64__)
  auto& values = registers.gregs;
  if (static_cast<std::uint64_t>(values[REG_RIP]) != target) return;
  values[REG_RIP] = *reinterpret_cast<greg_t*>(values[REG_RSP]) - 1;
  values[REG_RSP] += static_cast<greg_t>(sizeof(greg_t));
#elif defined(__aarch64__)
  constexpr int link_register = 30;
  if (registers.pc == target) registers.pc = registers.regs[link_register] - 1;
#endif
}

_Unwind_Reason_Code record_frame(_Unwind_Context* frame, void* /*unused*/) {
  auto* const vacant = std::ranges::find(latest_crash->stack, 0);
  if (vacant == latest_crash->stack.end()) return _URC_END_OF_STACK;
  int is_exact = 0;  // or else it is where a call returns to, which may be on the next line
  const std::uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
  *vacant = address_in_subject(is_exact != 0 ? address : address - 1);
  return _URC_NO_REASON;
}

// Should the unwinder crash on a ruined stack, what it has found is kept.
void on_fatal_signal(int signal, siginfo_t* cause, void* context) {
  *latest_crash = {};
  if (signal == SIGSEGV && cause->si_code > 0) {
    latest_crash->fault_address = reinterpret_cast<std::uintptr_t>(cause->si_addr);
    undo_wild_call(static_cast<ucontext_t*>(context)->uc_mcontext, latest_crash->fault_address);
  }
  if (records_stacks) _Unwind_Backtrace(record_frame, nullptr);
  // A missing symbol that is used and not excused is a handler of failed assertions.
  const bool is_missing =
      latest_crash->fault_address - first_missing_symbol < room_for_missing_symbols;
  std::signal(SIGABRT, SIG_DFL);
  std::raise(is_missing ? SIGABRT : signal);
}

}  // namespace

void record_crashes_in(Crash& crash, bool with_stacks) {
  latest_crash = &crash;
  records_stacks = with_stacks;
  static std::array<char, std::size_t{1} << 16U>
      spare_stack;  // the subject may have used up its own
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP}) {
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace ae::conformance
