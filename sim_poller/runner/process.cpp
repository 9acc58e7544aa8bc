// A process's life: starting, crashing and exiting.
#include "sim_poller/runner/process.hpp"

#include <algorithm>
#include <utility>

namespace ae::sim {
namespace {

constexpr std::chrono::milliseconds restart_delay{10};

}  // namespace

Process::Process(Stage& stage, const ProcessOptions& options, std::uint64_t most_idle_calls)
    : stage_(stage),
      actor_(stage.new_actor(options.name)),
      options_(options),
      most_idle_calls_(most_idle_calls) {}

Environment::Loop& Process::loop() const {
  if (loop_ == nullptr) throw std::logic_error{actor_.name + " is not a class that is running"};
  return *loop_;
}

void Process::start() {
  state_ = State::starting;
  may_give_up_ = false;
  if (++lives_ > 1) {
    stage_.note(actor_, [] { return "restarts"; });
    --stage_.processes_down;
  }
  resume(add_thread([this] { run_main(); }));
}

void Process::become_up() {
  if (state_ != State::starting) return;
  state_ = State::up;
  timers_at_start_ = timer_count();
}

bool Process::take_turn() {
  if (state_ == State::dead || state_ == State::exiting) {
    exit();
    return true;
  }
  if (state_ == State::down && stage_.now() >= restart_at_) {
    start();
    return true;
  }
  Thread* const thread = next_thread();
  if (thread == nullptr) return false;
  if (!std::exchange(thread->stalled, false) && is_up()) {
    if (const auto pause = stage_.chance(Fault::stall, actor_)) {
      thread->stalled = true;
      thread->wake_at = stage_.now() + Duration{*pause};
      return true;
    }
  }
  const std::uint64_t progress = stage_.progress;
  resume(*thread);
  count_spin(stage_.progress != progress);
  return true;
}

void Process::interrupt() {
  if (is_up() && !threads_.empty()) interrupt_wait(threads_.front());
}

void Process::signal(int number) {
  constexpr int highest_signal = 64;
  if (number < 1 || number > highest_signal) {
    throw std::invalid_argument{"there is no signal " + std::to_string(number)};
  }
  if (!is_alive()) return;
  stage_.note(actor_, [number] { return "is sent " + name_of_signal(number); });
  receive_signal(number);
}

void Process::crash(std::uint64_t unsynced_bytes) {
  if (state_ == State::down || state_ == State::dead || state_ == State::exited) return;
  stage_.note(actor_, [] { return "crashes"; });
  be_killed();
  may_give_up_ = true;
  ++stage_.disruptions;
  lose_power(unsynced_bytes);
}

void Process::be_killed() {
  state_ = State::dead;
  may_give_up_ = false;
  stage_.in_dead_process |= running_ != nullptr;
  if (loop_ != nullptr) loop_->stop();
  close_everything();
}

void Process::exit() {
  if (state_ == State::down || state_ == State::exited) return;
  if (state_ != State::dead) {
    state_ = State::exiting;
    stage_.note(actor_, [] { return "exits"; });
  }
  end_threads();
  const bool was_in_dead_process = stage_.in_dead_process;
  stage_.in_dead_process |= state_ == State::dead;
  destroy_program();
  stage_.in_dead_process = was_in_dead_process;

  const auto open = std::ranges::find_if(entries_, [](auto& e) { return e.kernel_fd >= 0; });
  if (!may_give_up_ && open != entries_.end()) {
    stage_.fail(actor_, Diagnosis::descriptor_leaked,
                actor_.name + " was destroyed, and fd " + std::to_string(open - entries_.begin()) +
                    " is still open");
  }
  close_everything();
  state_ = may_give_up_ ? State::down : State::exited;
  if (may_give_up_) {
    ++stage_.disruptions;
    ++stage_.processes_down;
    restart_at_ = stage_.now() + restart_delay;
  }
}

void Process::close_everything() {
  for (int fd = 0; fd < std::ssize(entries_); ++fd) {
    if (find(fd) != nullptr) release(fd);
  }
}

// Of an executable's timers, only its timerfds can be seen.
std::size_t Process::timer_count() const {
  if (loop_ != nullptr) return loop_->timer_count();
  return static_cast<std::size_t>(std::ranges::count(entries_, Entry::Kind::timer, &Entry::kind));
}

bool Process::is_settled() const {
  if (state_ != State::up) return state_ == State::exited;
  return std::ranges::none_of(threads_, &Thread::stalled) && !leftovers();
}

// What a program should not hold once its clients have gone.
std::optional<Failure> Process::leftovers() const {
  if (state_ != State::up) return std::nullopt;
  const auto abandoned = std::ranges::find_if(entries_, [](const Entry& entry) {
    return entry.socket && entry.socket.was_accepted() && entry.socket.peer_has_gone();
  });
  if (abandoned != entries_.end()) {
    return Failure{Diagnosis::descriptor_leaked, actor_.name + " still holds fd " +
                                                     std::to_string(abandoned - entries_.begin()) +
                                                     ", whose peer has gone"};
  }
  const std::size_t timers = timer_count();
  if (timers - std::min(timers, timers_at_start_) > stage_.rules.spare_timers) {
    return Failure{Diagnosis::timers_piling_up,
                   actor_.name + " has " + counted(timers, "timer") +
                       " after its clients have gone, and started with " +
                       std::to_string(timers_at_start_) +
                       " (if they are meant to stay, raise Rules::spare_timers)"};
  }
  return std::nullopt;
}

std::string Process::status() const {
  if (!is_alive()) return actor_.name + " is not running";
  std::string text = actor_.name + (wake_at() == Instant::max() ? " sleeps with no timeout"
                                                                : " wakes only for its timers");
  const auto unread = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.socket && entry.socket.unread() > 0; });
  if (unread != entries_.end()) {
    text += ", with " + std::to_string(unread->socket.unread()) + " B unread on fd " +
            std::to_string(unread - entries_.begin());
  }
  return text;
}

}  // namespace ae::sim
