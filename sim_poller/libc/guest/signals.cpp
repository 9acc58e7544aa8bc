// The runner decides when a signal arrives and at which thread. Linux then runs its handler.
#include <dlfcn.h>
#include <link.h>
#include <sys/time.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {
namespace {

// Linux's struct sigaction, which is not the C library's.
struct Action {
  long handler;
  unsigned long flags;
  void (*restorer)();
  Signals mask;
};

constexpr unsigned long has_restorer = 0x0400'0000;  // SA_RESTORER
constexpr int from_dispatch = 2;                     // SYS_USER_DISPATCH
constexpr int highest_signal = 64;

// These stay ours. The program's handlers for them never run, and it cannot block them.
constexpr std::array own_signals{SIGSYS, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

constexpr Signals set_of(std::span<const int> numbers) {
  Signals set = 0;
  for (const int number : numbers) set |= signal_bit(number);
  return set;
}

constexpr Signals own_set = set_of(own_signals);
constexpr Signals harmless_by_default =
    set_of(std::array{SIGCHLD, SIGURG, SIGWINCH, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU});

// Of a thread that is in sigwait.
struct Awaiting {
  Signals signals;
  int received;
};

void (*trap_handler)(ucontext_t&) = nullptr;
std::array<Action, highest_signal + 1> actions{};  // as the program set them
std::array<Awaiting, most_threads> awaiting{};
std::array<std::array<char, 65'536>, most_threads> signal_stacks{};
unsigned handlers_run = 0;

Awaiting& own_awaiting() { return awaiting[static_cast<std::size_t>(running_thread)]; }

// ---- Dying --------------------------------------------------------------------------------------

std::array<Frame, 24> frames{};
std::size_t frame_count = 0;

const link_map* module_at(const void* address) {
  Dl_info symbol{};
  void* module = nullptr;
  dladdr1(address, &symbol, &module, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(module);
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* /*unused*/) {
  int is_exact = 0;
  std::uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
  if (is_exact == 0) --address;  // from the return address back into the call
  const link_map* const module = module_at(reinterpret_cast<void*>(address));  // NOLINT(*-to-ptr)
  if (module == nullptr || module == module_at(&frames)) return _URC_NO_REASON;
  Frame& frame = frames[frame_count++];
  frame.offset = address - module->l_addr;
  std::memcpy(frame.module.data(), module->l_name,
              std::min(std::strlen(module->l_name), frame.module.size() - 1));
  return frame_count < frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// A ruined stack may bring it here again, and it then reports the frames that it has.
void die(int signal) {
  static int cause = 0;
  if (cause == 0) {
    cause = signal;
    _Unwind_Backtrace(add_frame, nullptr);
  }
  ask(dies, cause, given(frames.data(), frame_count * sizeof(Frame)));
}

// The processor's counter is made to fault, and then reads as the clock in nanoseconds.
bool reads_counter(const siginfo_t& info, greg_t* registers) {
  if (info.si_signo != SIGSEGV || info.si_code != SI_KERNEL) return false;
  const auto* const code =
      reinterpret_cast<const unsigned char*>(registers[REG_RIP]);  // NOLINT(*-to-ptr)
  const bool is_rdtscp = code[0] == 0x0f && code[1] == 0x01 && code[2] == 0xf9;
  if (!is_rdtscp && (code[0] != 0x0f || code[1] != 0x31)) return false;
  const auto ticks = static_cast<std::uint64_t>(read_clock(CLOCK_MONOTONIC)) * 1'000;
  registers[REG_RAX] = static_cast<std::uint32_t>(ticks);
  registers[REG_RDX] = static_cast<std::uint32_t>(ticks >> 32U);
  if (is_rdtscp) registers[REG_RCX] = 0;
  registers[REG_RIP] += is_rdtscp ? 3 : 2;
  return true;
}

void on_own_signal(int signal, siginfo_t* info, void* interrupted) {
  auto& context = *static_cast<ucontext_t*>(interrupted);
  if (signal == SIGSYS && info->si_code == from_dispatch) return trap_handler(context);
  if (!reads_counter(*info, context.uc_mcontext.gregs)) die(signal);
}

// ---- The program's calls ------------------------------------------------------------------------

siginfo_t sent_by_itself(int signal) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = SI_TKILL;
  info.si_pid = simulated_pid;
  return info;
}

long set_action(int signal, const Action* wanted, Action* former) {
  if (signal < 1 || signal > highest_signal) return -EINVAL;
  Action& action = actions[static_cast<std::size_t>(signal)];
  const Action next = wanted == nullptr ? action : *wanted;
  if (wanted != nullptr && (signal_bit(signal) & own_set) == 0) {
    Action real = next;
    real.mask &= ~own_set;
    const long result = natively(SYS_rt_sigaction, signal, &real, 0, sizeof(Signals));
    if (result < 0) return result;
  }
  if (former != nullptr) *former = action;
  action = next;
  return 0;
}

long change_mask(const Trap& trap) {
  Signals& blocked = trap.context->uc_sigmask.__val[0];  // which returning from the trap restores
  const Signals former = blocked;
  if (const auto* const set = trap.pointer<const Signals>(1)) {
    switch (trap.integer(0)) {
      case SIG_BLOCK: blocked |= *set; break;
      case SIG_UNBLOCK: blocked &= ~*set; break;
      case SIG_SETMASK: blocked = *set; break;
      default: return -EINVAL;
    }
    blocked &= ~own_set;
    set_mask(blocked);
  }
  if (auto* const copy = trap.pointer<Signals>(2)) *copy = former;
  return 0;
}

long await_signal(const Trap& trap) {
  const long deadline = deadline_after(trap.pointer<timespec>(2));
  if (deadline == invalid_deadline) return -EINVAL;
  own_awaiting() = {*trap.pointer<Signals>(0), 0};
  publish_mask(slot(running_thread).blocked & ~own_awaiting().signals);
  ask(take_signal);
  const long slept = own_awaiting().received == 0 ? ask(SYS_nanosleep, deadline) : 0;
  const int signal = std::exchange(own_awaiting(), {}).received;
  if (signal == 0) return slept == 0 ? -EAGAIN : -EINTR;
  if (auto* const info = trap.pointer<siginfo_t>(1)) *info = sent_by_itself(signal);
  return signal;
}

// No other process exists, as far as the program can tell.
long send(int thread, int signal, bool exists) {
  if (signal < 0 || signal > highest_signal) return -EINVAL;
  if (!exists) return -ESRCH;
  return signal == 0 ? 0 : ask(SYS_kill, thread, signal);
}

}  // namespace

void handle_signals(void (*on_trap)(ucontext_t&)) {
  trap_handler = on_trap;
  const stack_t stack = signal_stack_of(0);
  natively(SYS_sigaltstack, &stack, 0);
  for (const int signal : own_signals) {
    const unsigned long place = signal == SIGSYS ? 0 : SA_ONSTACK;
    const Action action{word(&on_own_signal), SA_SIGINFO | SA_NODEFER | has_restorer | place,
                        ae_return_from_signal, 0};
    natively(SYS_rt_sigaction, signal, &action, 0, sizeof(Signals));
  }
}

stack_t signal_stack_of(int thread) {
  auto& stack = signal_stacks[static_cast<std::size_t>(thread)];
  return {stack.data(), 0, stack.size()};
}

void publish_mask(Signals blocked) { slot(running_thread).blocked = blocked; }

void set_mask(Signals blocked) {
  blocked &= ~own_set;
  natively(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof blocked);
  const bool unblocks = (slot(running_thread).blocked & ~blocked) != 0;
  publish_mask(blocked);
  if (unblocks) ask(take_signal);
}

Delivery deliver(int signal) {
  if ((own_awaiting().signals & signal_bit(signal)) != 0) {
    publish_mask(slot(running_thread).blocked | own_awaiting().signals);  // it takes only one
    own_awaiting() = {0, signal};
    return Delivery::handled;
  }
  Action& action = actions[static_cast<std::size_t>(signal)];
  const bool is_default = action.handler == word(SIG_DFL);
  const bool is_harmless = (signal_bit(signal) & harmless_by_default) != 0;
  if ((signal_bit(signal) & own_set) != 0 || (is_default && !is_harmless)) die(signal);
  if (is_default || action.handler == word(SIG_IGN)) return Delivery::ignored;

  const bool restarts = (action.flags & SA_RESTART) != 0;
  if ((action.flags & SA_RESETHAND) != 0) action.handler = word(SIG_DFL);
  const Signals blocked = slot(running_thread).blocked;
  const Signals deferred = (action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(signal);
  publish_mask((blocked | action.mask | deferred) & ~own_set);  // as the handler will have it
  const siginfo_t info = sent_by_itself(signal);
  natively(SYS_rt_tgsigqueueinfo, natively(SYS_getpid), natively(SYS_gettid), signal, &info);
  publish_mask(blocked);
  ++handlers_run;
  return restarts ? Delivery::handled_with_restart : Delivery::handled;
}

bool wait_with_mask(const Signals* mask) {
  const unsigned before = handlers_run;
  if (mask != nullptr) set_mask(*mask);
  return handlers_run == before;
}

Answer signal_call(const Trap& trap) {
  const int first = trap.integer(0);
  switch (trap.number) {
    case SYS_rt_sigaction:
      return set_action(first, trap.pointer<Action>(1), trap.pointer<Action>(2));
    case SYS_rt_sigprocmask: return change_mask(trap);
    case SYS_rt_sigtimedwait: return await_signal(trap);
    case SYS_rt_sigsuspend:
      return wait_with_mask(trap.pointer<Signals>(0)) ? ask(SYS_nanosleep, no_deadline) : -EINTR;
    case SYS_pause: return ask(SYS_nanosleep, no_deadline);
    case SYS_sigaltstack:
      if (auto* const former = trap.pointer<stack_t>(1)) *former = {nullptr, SS_DISABLE, 0};
      return 0;
    case SYS_kill:
      return send(-1, trap.integer(1),
                  first == 0 || first == simulated_pid || first == -simulated_pid);
    case SYS_tgkill: {
      const int thread = thread_with_id(trap.integer(1));
      return send(thread, trap.integer(2), thread >= 0);
    }
    case SYS_alarm: return first == 0 ? 0 : not_modelled(trap);
    case SYS_setitimer: {
      const auto* const timer = trap.pointer<itimerval>(1);
      return timer == nullptr || !timerisset(&timer->it_value) ? 0 : not_modelled(trap);
    }
    default: return std::nullopt;
  }
}

}  // namespace ae::sim::libc
