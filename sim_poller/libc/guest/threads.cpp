// Threads are real, but each sleeps until the runner gives it the turn. Every lock, condition
// variable and join comes down to a futex, so that is all that the runner has to know of them.
#include <linux/futex.h>
#include <sched.h>

#include <ctime>

#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {
namespace {

struct Thread {
  ucontext_t first_context;
  int* cleared_at_exit;  // where pthread_join waits
};

std::array<Thread, most_threads> threads{};

Thread& thread_in(long slot) { return threads[static_cast<std::size_t>(slot)]; }

// A new thread returns from the gate into this, with the arguments of `clone` in its registers.
[[noreturn]] void begin_thread(long /*flags*/, long /*stack*/, long /*parent_tid*/, long /*unused*/,
                               long /*tls*/, long own_slot) {
  begin_trapping();
  await_turn(static_cast<int>(own_slot));
  ae_resume(&thread_in(own_slot).first_context);
}

long clone(const Trap& trap) {
  const long flags = trap.words[0];
  if ((flags & CLONE_THREAD) == 0) return refuse({{SYS_fork, {}}}, ENOSYS);
  if ((flags & CLONE_SETTLS) == 0) return not_modelled(trap, "for a thread that is not a pthread");
  const long number = ask(new_thread);
  if (number < 0) return number;

  // It goes on from the program's `clone`, as if Linux had returned there.
  Thread& thread = thread_in(number);
  thread.cleared_at_exit = (flags & CLONE_CHILD_CLEARTID) != 0 ? trap.pointer<int>(3) : nullptr;
  ucontext_t& context = thread.first_context;
  context.uc_flags = trap.context->uc_flags;
  context.uc_stack = signal_stack_of(static_cast<int>(number));
  context.uc_sigmask.__val[0] = trap.context->uc_sigmask.__val[0];
  context.uc_mcontext = trap.context->uc_mcontext;
  context.uc_mcontext.fpregs = nullptr;
  context.uc_mcontext.gregs[REG_RAX] = 0;
  context.uc_mcontext.gregs[REG_RSP] = trap.words[1];

  long* const stack = trap.pointer<long>(1) - 32 - trap.size(1) / sizeof(long) % 2;
  *stack = word(&begin_thread);
  const long tid = natively(SYS_clone, flags & ~CLONE_CHILD_CLEARTID, stack, trap.words[2],
                            trap.words[3], trap.words[4], number);
  if (tid < 0) return not_modelled(trap, "and this machine has no room for another thread");
  slot(static_cast<int>(number)).real_tid = static_cast<int>(tid);
  return tid;
}

// Its stack may be reused as soon as another thread runs, so Linux itself hands the turn over.
long end_thread() {
  if (int* const joined = thread_in(running_thread).cleared_at_exit) {
    *joined = 0;
    ask(futex_wake, word(joined), most_threads);
  }
  slot(running_thread).real_tid = 0;
  channel->number = SYS_exit;
  channel->count = 0;
  natively(SYS_set_tid_address, &channel->turn);
  return natively(SYS_exit, 0);
}

long futex(const Trap& trap) {
  const int operation = trap.integer(1) & FUTEX_CMD_MASK;
  if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) {
    return ask(futex_wake, trap.words[0], trap.integer(2));
  }
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
    return not_modelled(trap, "to requeue or to inherit a priority");
  }
  const auto* const timeout = trap.pointer<timespec>(3);
  const bool is_wall = (trap.integer(1) & FUTEX_CLOCK_REALTIME) != 0;
  const long deadline = operation == FUTEX_WAIT
                            ? deadline_after(timeout)
                            : deadline_at(is_wall ? CLOCK_REALTIME : CLOCK_MONOTONIC, timeout);
  if (deadline == invalid_deadline) return -EINVAL;
  return *trap.pointer<int>(0) != trap.integer(2) ? -EAGAIN
                                                  : ask(futex_wait, trap.words[0], deadline);
}

}  // namespace

// The C library knows a thread by its real id, and the program by the simulated one.
int thread_with_id(int tid) {
  for (int thread = 0; thread < most_threads; ++thread) {
    const int real = slot(thread).real_tid;
    if (real != 0 && (tid == real || tid == simulated_pid + thread)) return thread;
  }
  return -1;
}

Answer thread_call(const Trap& trap) {
  switch (trap.number) {
    case SYS_futex: return futex(trap);
    case SYS_clone: return clone(trap);
    case SYS_clone3: return -ENOSYS;  // the C library then uses `clone`
    case SYS_fork:
    case SYS_vfork: return refuse(trap, ENOSYS);
    case SYS_exit: return end_thread();
    case SYS_exit_group: return ask(SYS_exit_group, trap.integer(0));
    case SYS_sched_yield: return ask(spin);
    case SYS_gettid: return simulated_pid + running_thread;
    default: return std::nullopt;
  }
}

}  // namespace ae::sim::libc
