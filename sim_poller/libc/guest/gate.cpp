// The way in and the way out: the trap that receives the program's system calls, and the only
// instructions that may still make real ones.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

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

long answer(const Trap& trap) {
  // Files come first, since only that file knows which descriptors are real.
  for (const auto part :
       {file_call, descriptor_call, thread_call, signal_call, clock_call, machine_call}) {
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
  registers[REG_RAX] = answer({registers[REG_RAX],
                               {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                registers[REG_R10], registers[REG_R8], registers[REG_R9]},
                               &context});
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

void begin_trapping() {
  const long length = word(&ae_gate_end) - word(&ae_gate);
  if (natively(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, &ae_gate, length) < 0) {
    give_up("this kernel has no Syscall User Dispatch, which came with Linux 5.11\n");
  }
}

}  // namespace ae::sim::libc
