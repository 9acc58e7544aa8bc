// A spawned program's threads, futexes, sleeps and signals.
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "sim_poller/spawn/spawned.hpp"

namespace ae::sim {
namespace {

constexpr std::chrono::milliseconds spin_time{1};

}  // namespace

Timeout Spawned::until(long deadline) const {
  if (deadline < 0) return forever;
  return std::max(Instant{Duration{deadline}}, stage_.now()) - stage_.now();
}

Spawned::Answer Spawned::thread_call(int slot, GuestCall& call) {
  switch (call.number()) {
    case libc::new_thread: return start_thread();
    case libc::futex_wait: return in_linux_form(wait_on_futex(call.value(0), until(call.value(1))));
    case libc::futex_wake: return wake_futex(call.value(0), call.value(1));
    case libc::spin: spend(spin_time); return 0;
    case libc::take_signal: return 0;
    case SYS_nanosleep: {
      const Timeout timeout = until(call.value(0));
      if (timeout == Duration::zero()) spend(spin_time);  // it is a way to yield
      const Result<> slept =
          timeout == Duration::zero() ? std::errc{} : block(timeout, [] { return false; });
      return slept.error() == std::errc::timed_out ? 0 : in_linux_form(slept);
    }
    case SYS_kill: {
      // A signal to the process may go to the caller, and POSIX then has it arrive at once.
      const int number = call.integer(1);
      const bool takes_it = (blocked_by(slot) & libc::signal_bit(number)) == 0;
      if (call.value(0) >= 0 || takes_it) {
        raise(number, call.value(0) >= 0 ? call.integer(0) : slot);
      } else {
        raise(number, std::nullopt);
      }
      return 0;
    }
    default: return std::nullopt;
  }
}

long Spawned::start_thread() {
  int slot = 1;
  while (guest_threads_.contains(slot)) ++slot;
  if (slot == libc::most_threads) return -EAGAIN;
  uses_threads_ = true;
  child_->channel().threads.at(static_cast<std::size_t>(slot)).blocked = ~libc::Signals{};
  guest_threads_[slot] = {&add_thread([this, slot] {
    publish_time();
    child_->give_turn(slot);
    serve_thread(slot);
  })};
  made_progress();
  return slot;
}

Result<> Spawned::wait_on_futex(long address, Timeout timeout) {
  bool woken = false;
  futex_waiters_.push_back({address, &woken});
  const Result<> waited = block(timeout, [&] { return woken; });
  std::erase_if(futex_waiters_, [&](const FutexWaiter& each) { return each.woken == &woken; });
  return woken ? std::errc{} : waited;
}

// It counts as progress, so that threads that only ever wake each other cannot hold time still.
long Spawned::wake_futex(long address, long most) {
  long count = 0;
  for (const FutexWaiter& waiter : futex_waiters_) {
    if (count == most || waiter.address != address || *waiter.woken) continue;
    *waiter.woken = true;
    ++count;
  }
  if (count > 0) made_progress();
  return count;
}

void Spawned::receive_signal(int number) {
  sent_by_test_ |= libc::signal_bit(number);
  if (number == SIGKILL) return end(0, SIGKILL, {});
  raise(number, std::nullopt);
}

libc::Signals Spawned::blocked_by(int slot) const {
  return child_->channel().threads.at(static_cast<std::size_t>(slot)).blocked;
}

// With no thread named, it goes to the oldest that has not blocked it.
void Spawned::raise(int number, std::optional<int> slot) {
  const libc::Signals bit = libc::signal_bit(number);
  const auto takes_it = [&](const auto& each) { return (blocked_by(each.first) & bit) == 0; };
  const auto target =
      slot ? guest_threads_.find(*slot) : std::ranges::find_if(guest_threads_, takes_it);
  if (target == guest_threads_.end()) {
    pending_ |= bit;
    return;
  }
  target->second.pending |= bit;
  if (takes_it(*target)) interrupt_wait(*target->second.thread);
}

int Spawned::take_signal(int slot) {
  libc::Signals& own = guest_threads_.at(slot).pending;
  const libc::Signals deliverable = (own | pending_) & ~blocked_by(slot);
  if (deliverable == 0) return 0;
  const int number = std::countr_zero(deliverable) + 1;
  ((own & libc::signal_bit(number)) != 0 ? own : pending_) &= ~libc::signal_bit(number);
  return number;
}

}  // namespace ae::sim
