// The ways in and the way out: what receives the program's system calls, and the only instructions
// that may still make real ones.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "sim_poller/libc/guest/guest.hpp"

// Unwinders recognise a signal's frame by the exact bytes of ae_return_from_signal.
asm(R"(
  .pushsection .text
  .globl ae_gate, ae_resume, ae_return_from_signal, ae_gate_end
  .hidden ae_gate, ae_resume, ae_return_from_signal, ae_gate_end
ae_gate:
  .cfi_startproc
  movq %rdi, %rax
  movq %rsi, %rdi
  movq %rdx, %rsi
  movq %rcx, %rdx
  movq %r8, %r10
  movq %r9, %r8
  movq 8(%rsp), %r9
  syscall
  ret
  .cfi_endproc
ae_resume:
  movq %rdi, %rsp
ae_return_from_signal:
  movq $15, %rax
  syscall
  hlt
ae_gate_end:
  .popsection
)");

namespace ae::sim::libc {

extern "C" void ae_gate_end();

namespace {

// The entry points know what each older spelling comes to.
Answer older_call(const Trap& trap) {
  const int former_error = errno;
  const auto outcome = [&](long result) {
    return result < 0 ? -std::exchange(errno, former_error) : result;
  };
  const int first = trap.integer(0);
  const auto set = [&](std::size_t index) { return trap.pointer<fd_set>(index); };
  switch (trap.number) {
    case SYS_accept:
      return outcome(accept(first, trap.pointer<sockaddr>(1), trap.pointer<socklen_t>(2)));
    case SYS_epoll_create: return outcome(epoll_create(first));
    case SYS_epoll_wait:
      return outcome(
          epoll_wait(first, trap.pointer<epoll_event>(1), trap.integer(2), trap.integer(3)));
    case SYS_eventfd: return outcome(eventfd(static_cast<unsigned>(first), 0));
    case SYS_gettimeofday: return gettimeofday(trap.pointer<timeval>(0), trap.pointer(1));
    case SYS_pipe: return outcome(pipe(trap.pointer<int>(0)));
    case SYS_poll: return outcome(poll(trap.pointer<pollfd>(0), trap.size(1), trap.integer(2)));
    case SYS_select:
      return outcome(select(first, set(1), set(2), set(3), trap.pointer<timeval>(4)));
    case SYS_time: return time(trap.pointer<time_t>(0));
    default: return std::nullopt;
  }
}

long answer(const Trap& trap) {
  // Files come first, since only that file knows which descriptors are real.
  for (const auto part : {file_call, descriptor_call, thread_call, signal_call, clock_call,
                          machine_call, older_call}) {
    if (const Answer result = part(trap)) return *result;
  }
  return not_modelled(trap);
}

void on_trap(ucontext_t& context) {
  greg_t* const registers = context.uc_mcontext.gregs;
  if (registers[REG_RAX] == SYS_rt_sigreturn) {
    registers[REG_RIP] = word(&ae_return_from_signal);  // to be made again, from the gate
    return;
  }
  publish_mask(context.uc_sigmask.__val[0]);
  const SystemCall call{registers[REG_RAX],
                        {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                         registers[REG_R10], registers[REG_R8], registers[REG_R9]}};
  registers[REG_RAX] = answer({call, &context});
  publish_mask(context.uc_sigmask.__val[0]);  // which returning from the trap restores
}

[[noreturn]] void give_up(const char* reason) {
  natively(SYS_write, 2, reason, __builtin_strlen(reason));
  for (;;) natively(SYS_exit_group, 127);
}

// The library is linked with -z initfirst, so this precedes even the C library's constructor.
[[gnu::constructor]] void start() {
  const long memory =
      natively(SYS_mmap, 0, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, channel_fd, 0);
  if (memory < 0) give_up("this library is for programs that a simulation spawns\n");
  channel = reinterpret_cast<Channel*>(memory);  // NOLINT(performance-no-int-to-ptr)
  natively(SYS_close, channel_fd);
  natively(SYS_close, library_fd);
  slot(0).real_tid = static_cast<int>(natively(SYS_gettid));

  // A real file may have to take a number above many simulated descriptors.
  rlimit files{};
  natively(SYS_getrlimit, RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  natively(SYS_setrlimit, RLIMIT_NOFILE, &files);

  natively(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  natively(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
  handle_signals(on_trap);
  begin_trapping();
  ask(hello);
}

}  // namespace

long perform(const SystemCall& call) {
  if (call.number == SYS_clock_gettime) return get_time(call);  // by far the most common
  const Signals blocked = slot(running_thread).blocked;
  const long result = answer({call});
  if (slot(running_thread).blocked != blocked) set_mask(blocked);  // it waited with another
  return result;
}

void begin_trapping() {
  const long length = word(&ae_gate_end) - word(&ae_gate);
  if (natively(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, &ae_gate, length) < 0) {
    give_up("this kernel has no Syscall User Dispatch, which came with Linux 5.11\n");
  }
}

}  // namespace ae::sim::libc
