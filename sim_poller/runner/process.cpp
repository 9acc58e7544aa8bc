// A process's life: starting, sleeping, waking, crashing and exiting.
//
// Several loops share one thread, so none may block. Each iteration is therefore run in two halves.
// The first calls the before-sleep hook and ends at a poll that notes its timeout and fails. The
// second, once there is a reason to wake, does the rest. The program sees one whole iteration.
#include "sim_poller/runner/process.hpp"

#include <algorithm>
#include <utility>

namespace ae::sim {
namespace {

constexpr std::chrono::milliseconds restart_delay{10};
constexpr std::size_t most_timers = 1'000'000;

}  // namespace

Process::Process(Stage& stage, const ProcessOptions& options, Factory factory)
    : stage_(stage),
      actor_(stage.new_actor(options.name)),
      options_(options),
      factory_(std::move(factory)),
      epoll_(stage.kernel.epoll_create().or_throw("starting a process")) {}

Process::~Process() {
  state_ = State::dead;
  destroy_program();
}

void Process::run_program(const auto& code) {
  running_ = true;
  idle_calls_ = 0;
  try {
    code();
  } catch (const Abandoned&) {  // the cause is on record, or the process is dead
  } catch (...) {
    if (state_ != State::dead && may_give_up_) {
      stage_.note(actor_, [] { return "throws " + in_quotes(current_exception_text()); });
      state_ = State::exiting;
    } else {
      stage_.fail(actor_, Diagnosis::exception,
                  actor_.name + " threw: " + current_exception_text());
    }
  }
  running_ = stage_.in_dead_process = false;
}

void Process::start() {
  state_ = State::starting;
  next_poll_ = Poll::nested;
  may_give_up_ = asleep_ = stalled_ = false;
  if (++lives_ > 1) {
    stage_.note(actor_, [] { return "restarts"; });
    --stage_.processes_down;
  }
  loop_owner_ = std::make_unique<Loop>(*this, any_descriptor);
  loop_ = loop_owner_.get();
  run_program([this] {
    program_ = factory_(*this);
    if (state_ != State::starting) return;
    state_ = State::up;
    timers_at_start_ = loop_->timer_count();
    go_to_sleep();
  });
}

bool Process::take_turn() {
  if (state_ == State::dead || state_ == State::exiting) {
    exit();
    return true;
  }
  const bool due = stage_.now() >= wake_at_;
  if (state_ == State::down && due) {
    start();
    return true;
  }
  if (state_ != State::up || (stalled_ && !due)) return false;
  if (!std::exchange(stalled_, false)) {
    collect();
    if (batch_.empty() && !due) return false;
    if (const auto pause = stage_.chance(Fault::stall, actor_)) {
      stalled_ = true;
      wake_at_ = stage_.now() + Duration{*pause};
      return true;
    }
  }
  const std::uint64_t progress = stage_.progress;
  run_program([this] { iterate(); });
  count_spin(stage_.progress != progress);
  return true;
}

void Process::iterate() {
  next_poll_ = Poll::waking;
  asleep_ = false;
  loop_->run_once(Run::events | Run::after_sleep).or_throw("polling");
  if (state_ != State::up) return;
  if (loop_->timer_count() > most_timers) {
    stage_.fail(actor_, Diagnosis::timers_piling_up, actor_.name + " has over a million timers");
  } else if (loop_->stopping()) {
    state_ = State::exiting;
  } else {
    go_to_sleep();
  }
}

void Process::go_to_sleep() {
  next_poll_ = Poll::going_to_sleep;
  static_cast<void>(loop_->run_once(Run::events | Run::before_sleep));
  if (state_ != State::up) return;
  if (wake_at_ > stage_.now() && stage_.chance(Fault::interrupt, actor_)) interrupt();
  if (const auto choice = stage_.chance(Fault::spurious_readiness, actor_)) {
    add_false_readiness(*choice);
  }
  if (const auto step = stage_.chance(Fault::clock_forward, actor_)) {
    stage_.kernel.step_wall_clock(std::chrono::seconds{*step});
  }
  if (const auto step = stage_.chance(Fault::clock_back, actor_)) {
    stage_.kernel.step_wall_clock(-std::chrono::seconds{*step});
  }
}

Result<> Process::poll(Timeout timeout, std::vector<Ready>& batch) {
  const Poll purpose = std::exchange(next_poll_, Poll::nested);
  if (purpose == Poll::going_to_sleep) {
    wake_at_ = timeout ? stage_.now() + Delay{*timeout} : Instant::max();
    static_cast<void>(enter());
    asleep_ = true;
    return would_block;
  }
  if (purpose == Poll::nested) {
    if (timeout != Duration::zero() || asleep_) {
      stage_.fail(actor_, Diagnosis::misuse,
                  actor_.name + " runs its own loop, which is the simulation's job. Only a file " +
                      "or timer handler may do so, and only with Run::dont_wait");
      throw Abandoned{};
    }
    count_call();
    collect();
  }
  batch.insert(batch.end(), batch_.begin(), batch_.end());
  batch_.clear();
  return {};
}

Result<> Process::change(int fd, Mask before, Mask after) {
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  const EpollOp op = before == Mask::none  ? EpollOp::add
                     : after == Mask::none ? EpollOp::remove
                                           : EpollOp::modify;
  const bool edge = options_.edge_triggered && after != Mask::none;
  const Watch watch{epoll_, events_for(after) | when(edge, Events::edge_triggered),
                    static_cast<std::uint64_t>(fd)};
  const auto changed =
      stage_.kernel.epoll_ctl(epoll_, op, (*entry)->kernel_fd, watch.events, watch.data);
  if (!changed) return changed;
  if ((*entry)->socket) (*entry)->socket.watched_by(watch);
  return {};
}

// Adds what is ready to the batch, which holds at most one false entry beforehand.
void Process::collect() {
  events_.resize(std::max(events_.size(), entries_.size() + 1));
  const int count = stage_.kernel.epoll_wait(epoll_, events_, 0).or_throw("epoll_wait");
  const int falsely_ready = batch_.empty() ? -1 : batch_.front().fd;
  for (const auto& event : std::span{events_}.first(static_cast<std::size_t>(count))) {
    Socket& socket = entries_[event.data.u64].socket;
    const Events events{event.events};
    const Ready ready{static_cast<int>(event.data.u64),
                      mask_for(socket ? socket.visible(events) : events)};
    if (ready.fd == falsely_ready) {
      batch_.front().mask |= ready.mask;
    } else if (ready.mask != Mask::none) {
      batch_.push_back(ready);
    }
  }
}

void Process::add_false_readiness(std::uint64_t choice) {
  std::vector<int> readers;
  for (int fd = 0; fd < std::ssize(entries_); ++fd) {
    if (has(loop_->watched(fd), Mask::readable)) readers.push_back(fd);
  }
  if (!readers.empty()) batch_.push_back({readers[choice % readers.size()], Mask::readable});
}

void Process::count_spin(bool progressed) {
  if (progressed || std::exchange(spinning_since_, stage_.now()) != stage_.now()) spins_ = 0;
  if (++spins_ <= stage_.rules.spin_limit) return;
  std::string cause = "its timeout is zero";
  batch_.clear();
  collect();
  if (!batch_.empty()) {
    cause = "fd " + std::to_string(batch_.front().fd) + " stays " +
            (has(batch_.front().mask, Mask::readable) ? "readable" : "writable");
  }
  stage_.fail(actor_, Diagnosis::busy_loop,
              actor_.name + " ran " + std::to_string(stage_.rules.spin_limit) +
                  " iterations with no sleep and no I/O: " + cause);
}

void Process::interrupt() {
  if (is_up() && !stalled_) wake_at_ = std::min(wake_at_, stage_.now());
}

void Process::crash(std::uint64_t unsynced_bytes) {
  if (state_ == State::down || state_ == State::dead || state_ == State::exited) return;
  stage_.note(actor_, [] { return "crashes"; });
  state_ = State::dead;
  stage_.in_dead_process |= running_;
  ++stage_.disruptions;
  close_everything();
  for (const std::string& path : written_files_) stage_.kernel.lose_unsynced(path, unsynced_bytes);
}

void Process::exit() {
  if (state_ == State::down || state_ == State::exited) return;
  if (state_ != State::dead) {
    state_ = State::exiting;
    stage_.note(actor_, [] { return "exits"; });
  }
  destroy_program();
  const bool restart = state_ == State::dead || may_give_up_;
  const auto open = std::ranges::find_if(entries_, [](auto& e) { return e.kernel_fd >= 0; });
  if (!restart && open != entries_.end()) {
    stage_.fail(actor_, Diagnosis::descriptor_leaked,
                actor_.name + " was destroyed, and fd " + std::to_string(open - entries_.begin()) +
                    " is still open");
  }
  close_everything();
  if (restart) {
    ++stage_.disruptions;
    ++stage_.processes_down;
  }
  state_ = restart ? State::down : State::exited;
  wake_at_ = restart ? stage_.now() + restart_delay : Instant::max();
}

void Process::destroy_program() {
  const bool was_in_dead_process = stage_.in_dead_process;
  stage_.in_dead_process |= state_ == State::dead;
  idle_calls_ = 0;
  program_.reset();
  loop_owner_.reset();
  stage_.in_dead_process = was_in_dead_process;
}

void Process::close_everything() {
  for (Entry& entry : entries_) {
    if (entry.kernel_fd >= 0) release(entry);
  }
  lowest_free_ = first_descriptor;
  batch_.clear();
}

bool Process::is_settled() const {
  return state_ == State::exited || (state_ == State::up && !stalled_ && !leftovers());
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
  const std::size_t timers = loop_->timer_count();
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
  if (state_ != State::up) return actor_.name + " is not running";
  std::string text = actor_.name + (wake_at_ == Instant::max() ? " sleeps with no timeout"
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
