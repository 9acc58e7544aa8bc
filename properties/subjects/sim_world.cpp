#include "properties/subjects/sim_world.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace ae::properties {
namespace {

constexpr std::string_view a_full_buffer = "12345678";

bool can_be_open(int fd) { return fd >= 0 && fd < largest_set; }

// Peers and the subject's own descriptors take the lowest stretch of numbers in which the scenario
// names none. They stay low, as in a real program, so that a loop on select can watch its own.
sim::Options options_for(std::uint64_t seed, const std::vector<int>& named) {
  constexpr int room_for_the_subject = 128;
  const int stretch = static_cast<int>(named.size()) + room_for_the_subject;
  sim::Options options{.seed = seed, .buffer_bytes = a_full_buffer.size()};
  for (const int fd : named) {
    if (fd >= options.first_descriptor + stretch) break;
    options.first_descriptor = std::max(options.first_descriptor, fd + 1);
  }
  return options;
}

PollEnd poll_end(sim::WaitEnd end) {
  switch (end) {
    case sim::WaitEnd::ready: return PollEnd::ready;
    case sim::WaitEnd::ready_with_more: return PollEnd::batch_full;
    case sim::WaitEnd::timed_out: return PollEnd::timed_out;
    case sim::WaitEnd::interrupted: return PollEnd::interrupted;
    case sim::WaitEnd::forever: return PollEnd::forever;
    case sim::WaitEnd::failed: break;
  }
  return PollEnd::failed;
}

void attempt(const Result<>& /*outcome*/) {}

}  // namespace

SimWorld::SimWorld(std::uint64_t seed, std::span<const Step> steps)
    : kernel_(options_for(seed, named_descriptors(steps))) {
  kernel_.supervise(this);
}

std::vector<int> SimWorld::named_descriptors(std::span<const Step> steps) {
  std::vector<int> named;
  for (const Step& step : steps) {
    if (names_descriptor(step.op) && can_be_open(step.target)) named.push_back(step.target);
  }
  std::ranges::sort(named);
  named.erase(std::unique(named.begin(), named.end()), named.end());
  return named;
}

void SimWorld::begin(Witness& witness) {
  witness_ = &witness;
  record_wall_clock();
}

void SimWorld::record_wall_clock() {
  witness_->record(WallClockSet{kernel_.wall_time() - kernel_.monotonic_time()});
}

void SimWorld::act(const Step& step) {
  switch (step.op) {
    case Op::sleep: kernel_.sleep(Micros{step.amount}); break;
    case Op::refuse: refuse_next_ = true; break;
    case Op::break_poller: poller_broken_ = true; break;
    case Op::interrupt: kernel_.interrupt(); break;
    case Op::step_wall:
      kernel_.step_wall_clock(Micros{step.amount});
      record_wall_clock();
      break;
    default:
      if (can_be_open(step.target)) act_on(step.target, step.op);
  }
}

void SimWorld::act_on(int fd, Op op) {
  switch (op) {
    case Op::send: write(connection(fd).peer, Amount::one_byte); break;
    case Op::consume: read_all(connection(fd).peer); break;
    case Op::shutdown: stop_writing(connection(fd).peer); break;
    case Op::drain:
      if (connections_.contains(fd)) read_all(fd);
      break;
    case Op::fill:
      connection(fd);
      write(fd, Amount::all_that_fits);
      break;
    case Op::hangup:
      read_all(connection(fd).peer);
      close_peer(connection(fd));
      break;
    case Op::reset:
      connection(fd);
      write(fd, Amount::one_byte);  // closing with data unread is what resets
      close_peer(connection(fd));
      break;
    default: open(fd, op);
  }
}

void SimWorld::schedule(Micros delay, std::function<void()> event) {
  kernel_.schedule(delay, [event = std::move(event)](sim::Kernel&) { event(); });
}

SimWorld::Connection& SimWorld::open(int fd, Op kind) {
  Connection& opened = connections_[fd];
  close_peer(opened);
  FdPair ends = open_pair(kind == Op::socket);
  if (kind == Op::pipe_writer) std::swap(ends.first, ends.second);
  move_onto(ends.first, fd);
  opened.peer = ends.second;
  return opened;
}

SimWorld::Connection& SimWorld::connection(int fd) {
  const auto found = connections_.find(fd);
  return found == connections_.end() ? open(fd, Op::socket) : found->second;
}

void SimWorld::close_peer(Connection& connection) { close(std::exchange(connection.peer, -1)); }

void SimWorld::observe(int fd) {
  if (can_be_open(fd)) connection(fd).observed = true;
}

bool SimWorld::is_observed(int fd) const {
  const auto found = connections_.find(fd);
  return found != connections_.end() && found->second.observed;
}

void SimWorld::begin_refusable_call() { refusing_ = std::exchange(refuse_next_, false); }
void SimWorld::end_refusable_call() { refusing_ = false; }

DescriptorsSeen SimWorld::count_descriptors() {
  DescriptorsSeen seen{.opened = 0, .inheritable = 0, .lost = 0, .highest = -1};
  subjects_own_.clear();
  std::vector<int> ours;
  for (const auto& [fd, connection] : connections_) {
    ours.push_back(fd);
    if (connection.peer >= 0) ours.push_back(connection.peer);
  }
  std::ranges::sort(ours);
  seen.lost = static_cast<int>(ours.size());
  for (const int fd : open_descriptors()) {
    if (std::ranges::binary_search(ours, fd)) {
      --seen.lost;
    } else {
      ++seen.opened;
      seen.highest = std::max(seen.highest, fd);
      if (!is_poller(fd)) subjects_own_.push_back(fd);
      if (is_poller(fd) && !closes_on_exec(fd)) ++seen.inheritable;
    }
  }
  return seen;
}

Result<> SimWorld::admit(sim::Call call) {
  if (call == sim::Call::wait) {
    return poller_broken_ ? std::errc::not_enough_memory : std::errc{};
  }
  if (!refusing_) return {};
  const std::errc cause = call == sim::Call::create_poller ? std::errc::too_many_files_open
                                                           : std::errc::no_space_on_device;
  witness_->record(Refused{static_cast<int>(cause)});
  return cause;
}

// A loop may sleep without a timeout, and have a timerfd of its own wake it.
void SimWorld::wait_began(Timeout timeout) {
  const Timeout alarm = subjects_own_.empty() ? forever : kernel_.until_next_timer();
  witness_->poll_began(std::min(timeout.value_or(no_timeout), alarm.value_or(no_timeout)));
}

void SimWorld::wait_ended(sim::WaitEnd end) {
  record_readiness();
  if (end == sim::WaitEnd::ready_with_more) record_deliveries();
  const auto own_ready = std::ranges::count_if(
      subjects_own_, [this](int fd) { return has(readiness(fd), Events::in); });
  const bool wants_a_signal = witness_->poll_ended({poll_end(end), static_cast<int>(own_ready)});
  if (wants_a_signal) kernel_.interrupt();
}

void SimWorld::record_deliveries() {
  for (const auto& [fd, connection] : connections_) {
    const Events events = kernel_.delivered(fd);
    const int mask =
        only_if(has(events, Events::in), readable) | only_if(has(events, Events::out), writable);
    if (mask != 0) witness_->record(Delivered{fd, mask});
  }
}

void SimWorld::record_readiness() {
  for (auto& [fd, connection] : connections_) {
    if (!connection.observed) continue;
    const Events events = readiness(fd);
    const Readiness truth{fd, has(events, Events::in), has(events, Events::out),
                          has(events, Events::hang_up), has(events, Events::error)};
    connection.recorded.fd = fd;
    if (std::exchange(connection.recorded, truth) != truth) witness_->record(truth);
  }
}

// ---- Descriptors, on the simulated kernel -------------------------------------------------------

FdPair SimWorld::open_pair(bool sockets) {
  return (sockets ? kernel_.socket_pair() : kernel_.pipe()).or_throw("opening a descriptor");
}

void SimWorld::move_onto(int fd, int number) {
  attempt(kernel_.close(number));
  kernel_.renumber(fd, number).or_throw("numbering a descriptor");
}

void SimWorld::write(int fd, Amount amount) {
  attempt(kernel_.write(fd, amount == Amount::one_byte ? "x" : a_full_buffer));
}

void SimWorld::read_all(int fd) {
  std::array<char, a_full_buffer.size()> buffer{};
  attempt(kernel_.read(fd, buffer));
}

void SimWorld::close(int fd) { attempt(kernel_.close(fd)); }
void SimWorld::stop_writing(int fd) { attempt(kernel_.shutdown(fd, Shutdown::write)); }
Events SimWorld::readiness(int fd) const { return kernel_.readiness_at_wait(fd); }
std::vector<int> SimWorld::open_descriptors() const { return kernel_.open_descriptors(); }
bool SimWorld::is_poller(int fd) const { return kernel_.is_poller(fd); }
bool SimWorld::closes_on_exec(int fd) { return *kernel_.close_on_exec(fd); }

}  // namespace ae::properties
