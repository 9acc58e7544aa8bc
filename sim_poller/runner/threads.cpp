// A process's threads. One runs at a time, until it blocks, and the seed chooses the next.
#include <algorithm>
#include <utility>

#include "sim_poller/runner/process.hpp"

namespace ae::sim {

Process::Thread& Process::add_thread(std::function<void()> body) {
  return threads_.emplace_back([this, body = std::move(body)] {
    try {
      if (is_alive()) body();
    } catch (const Abandoned&) {  // the cause is on record, or the process is dead
    } catch (...) {
      if (!is_alive()) return;
      if (may_give_up_) {
        stage_.note(actor_, [] { return "throws " + in_quotes(current_exception_text()); });
        state_ = State::exiting;
      } else {
        stage_.fail(actor_, Diagnosis::exception,
                    actor_.name + " threw: " + current_exception_text());
      }
    }
  });
}

Process::Thread* Process::next_thread() {
  const auto can_run = [now = stage_.now()](const Thread& thread) {
    return thread.woken && (!thread.stalled || now >= thread.wake_at);
  };
  for (Thread& thread : threads_) {
    thread.woken = thread.woken || (*thread.is_ready)() || stage_.now() >= thread.wake_at;
  }
  const auto count = static_cast<std::uint64_t>(std::ranges::count_if(threads_, can_run));
  std::uint64_t chosen = count > 1 ? stage_.kernel.random().below(count) : 0;
  for (Thread& thread : threads_) {
    if (can_run(thread) && chosen-- == 0) return &thread;
  }
  return nullptr;
}

void Process::resume(Thread& thread) {
  const bool was_in_dead_process = stage_.in_dead_process;
  stage_.in_dead_process |= state_ == State::dead;
  running_ = &thread;
  idle_calls_ = 0;
  thread.fiber.resume();
  running_ = nullptr;
  stage_.in_dead_process = was_in_dead_process;
  if (thread.fiber.has_ended()) {
    threads_.remove_if([&](const Thread& each) { return &each == &thread; });
  }
}

// Once the process is ending nothing blocks, so each thread runs to its end.
void Process::end_threads() {
  while (!threads_.empty()) resume(threads_.front());
}

Result<> Process::block(Timeout timeout, const std::function<bool()>& is_ready) {
  if (!is_alive()) return std::errc::io_error;
  Thread& thread = *running_;
  bool found = false;
  const std::function<bool()> look = [&] { return found = is_ready(); };
  thread.is_ready = &look;
  thread.woken = false;
  thread.wake_at = timeout ? stage_.now() + Delay{*timeout} : Instant::max();
  if (thread.interrupted) interrupt_wait(thread);
  thread.fiber.suspend();

  const bool interrupted = std::exchange(thread.interrupted, false);
  if (!is_alive()) return std::errc::io_error;
  if (found) return {};
  return interrupted ? std::errc::interrupted : std::errc::timed_out;
}

void Process::interrupt_wait(Thread& thread) const {
  if (thread.woken) return;  // its wait is over already
  thread.interrupted = true;
  thread.wake_at = std::min(thread.wake_at, stage_.now());
}

void Process::spend(Duration time) {
  static_cast<void>(block(time, [] { return false; }));
  spinning_since_ = stage_.now();
}

Instant Process::wake_at() const {
  Instant earliest = state_ == State::down ? restart_at_ : Instant::max();
  for (const Thread& thread : threads_) earliest = std::min(earliest, thread.wake_at);
  return earliest;
}

void Process::count_spin(bool progressed) {
  if (progressed || std::exchange(spinning_since_, stage_.now()) != stage_.now()) spins_ = 0;
  if (++spins_ <= stage_.rules.spin_limit) return;
  std::string cause = "its timeout is zero";
  if (latest_ready_) {
    cause = "fd " + std::to_string(latest_ready_->fd) + " stays " +
            (has(latest_ready_->mask, Mask::readable) ? "readable" : "writable");
  }
  stage_.fail(actor_, Diagnosis::busy_loop,
              actor_.name + " ran " + std::to_string(stage_.rules.spin_limit) +
                  " iterations with no sleep and no I/O: " + cause);
}

}  // namespace ae::sim
