// A process's epoll, poll and select: the kernel's answers, less what a delay still hides, and with
// the faults that strike a sleep.
#include <algorithm>
#include <utility>

#include "sim_poller/runner/process.hpp"

namespace ae::sim {
namespace {

constexpr Events always_reported = Events::error | Events::hang_up | Events::invalid;

Events events_in(short field) { return Events{static_cast<std::uint16_t>(field)}; }

}  // namespace

Events Process::readiness(int fd) {
  Entry* const entry = find(fd);
  if (entry != nullptr && entry->kernel_fd >= 0) {
    const Events events = stage_.kernel.readiness(entry->kernel_fd);
    return entry->socket ? entry->socket.visible(events) : events;
  }
  const bool is_real = entry != nullptr || fd < first_descriptor;
  return is_real ? Events::in | Events::out : Events::invalid;
}

// Ends with success, whether or not `collect` found something, or else with EINTR or EIO.
Result<> Process::sleep_in_poller(Timeout timeout, const std::function<bool()>& collect,
                                  const std::function<void(std::uint64_t)>& feign_readiness) {
  if (!is_alive()) return std::errc::io_error;
  begins_to_wait();
  if (const auto alive = enter(); !alive) return alive;
  const bool sleeps = timeout != Duration::zero();
  running_->interrupted = sleeps && stage_.chance(Fault::interrupt, actor_);
  if (const auto choice = stage_.chance(Fault::spurious_readiness, actor_)) {
    feign_readiness(*choice);
  }
  if (const auto step = stage_.chance(Fault::clock_forward, actor_)) {
    stage_.kernel.step_wall_clock(std::chrono::seconds{*step});
  }
  if (const auto step = stage_.chance(Fault::clock_back, actor_)) {
    stage_.kernel.step_wall_clock(-std::chrono::seconds{*step});
  }
  const Result<> woken = block(timeout, collect);
  if (!woken) latest_ready_.reset();
  if (woken.error() != std::errc::timed_out) return woken;
  if (sleeps) stage_.note_timer(actor_);
  return {};
}

// ---- epoll --------------------------------------------------------------------------------------

Process::Watch* Process::watch_of(int fd, int set) {
  Entry* const entry = find(fd);
  if (entry == nullptr) return nullptr;
  const auto found = std::ranges::find(entry->watches, set, &Watch::set);
  return found == entry->watches.end() ? nullptr : &*found;
}

// The kernel is given the descriptor as its data, so that an event leads back to its entry.
Result<> Process::change_watch(EpollOp op, int fd, Watch watch) {
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  const auto changed = stage_.kernel.epoll_ctl(watch.set, op, (*entry)->kernel_fd, watch.events,
                                               static_cast<std::uint64_t>(fd));
  if (!changed) return changed;
  std::erase_if((*entry)->watches, [&](const Watch& old) { return old.set == watch.set; });
  if (op != EpollOp::remove) (*entry)->watches.push_back(watch);
  return {};
}

Result<> Process::epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
  count_call();
  const Entry* const set = find(epoll);
  if (set == nullptr) return std::errc::bad_file_descriptor;
  const Entry* const member = find(fd);
  const bool is_real = member == nullptr ? fd >= 0 && fd < first_descriptor : member->kernel_fd < 0;
  if (is_real) return std::errc::operation_not_permitted;
  return change_watch(op, fd, {set->kernel_fd, events, data});
}

// Each event's data is still its descriptor.
std::size_t Process::collect_events(int set, std::span<Kernel::EpollEvent> ready) {
  const auto found = stage_.kernel.epoll_wait(set, ready, 0);
  std::size_t count = 0;
  for (Kernel::EpollEvent event : ready.first(found ? static_cast<std::size_t>(*found) : 0)) {
    const int fd = static_cast<int>(event.data.u64);
    Entry& entry = *find(fd);
    if (entry.socket) event.events = bits(entry.socket.visible(Events{event.events}));
    if (event.events != 0) {
      ready[count++] = event;
    } else if (const Events asked = watch_of(fd, set)->events; has(asked, Events::one_shot)) {
      stage_.kernel.epoll_ctl(set, EpollOp::modify, entry.kernel_fd, asked, event.data.u64)
          .or_throw("giving back a shot that was never seen");
    }
  }
  return count;
}

Result<int> Process::wait_on(int set, std::span<Kernel::EpollEvent> ready, Timeout timeout) {
  std::optional<std::uint64_t> falsely_ready;
  const auto feign_readiness = [&](std::uint64_t choice) {
    std::vector<std::uint64_t> readers;
    for (int fd = 0; fd < std::ssize(entries_); ++fd) {
      const Watch* const watch = watch_of(fd, set);
      if (watch == nullptr || (watch->events & (Events::in | Events::one_shot)) != Events::in)
        continue;
      if (may_be_falsely_ready(*find(fd))) readers.push_back(static_cast<std::uint64_t>(fd));
    }
    if (!readers.empty()) falsely_ready = readers[choice % readers.size()];
  };

  // Other threads may use `ready` meanwhile, and may close what has been found.
  std::vector<Kernel::EpollEvent> batch;
  const auto collect = [&] {
    const auto found = ready.first(collect_events(set, ready));
    if (falsely_ready) batch.push_back({bits(Events::in), {*falsely_ready}});
    for (const Kernel::EpollEvent& event : found) {
      if (event.data.u64 == falsely_ready) {
        batch.front().events |= event.events;
      } else {
        batch.push_back(event);
      }
    }
    if (batch.size() > ready.size()) batch.erase(batch.begin());
    return !batch.empty();
  };
  const auto slept = sleep_in_poller(timeout, std::cref(collect), std::cref(feign_readiness));
  if (!slept) return slept.error();

  std::size_t count = 0;
  for (const Kernel::EpollEvent& event : batch) {
    const int fd = static_cast<int>(event.data.u64);
    const Watch* const watch = watch_of(fd, set);
    if (watch == nullptr) continue;
    if (count == 0) latest_ready_ = {fd, mask_for(Events{event.events})};
    ready[count++] = {event.events, {watch->data}};
  }
  return static_cast<int>(count);
}

Result<int> Process::epoll_wait(int epoll, std::span<Kernel::EpollEvent> ready, Timeout timeout) {
  count_call();
  const Entry* const set = find(epoll);
  if (set == nullptr) return std::errc::bad_file_descriptor;
  if (set->kind != Entry::Kind::epoll || ready.empty()) return std::errc::invalid_argument;
  return wait_on(set->kernel_fd, ready, timeout);
}

// ---- poll and select ----------------------------------------------------------------------------

Result<int> Process::poll(std::span<Kernel::PollFd> fds, Timeout timeout) {
  const Kernel::PollFd* falsely_ready = nullptr;
  const auto feign_readiness = [&](std::uint64_t choice) {
    std::vector<const Kernel::PollFd*> readers;
    for (const Kernel::PollFd& each : fds) {
      const Entry* const entry = find(each.fd);
      if (entry == nullptr || !has(events_in(each.events), Events::in)) continue;
      if (may_be_falsely_ready(*entry)) readers.push_back(&each);
    }
    if (!readers.empty()) falsely_ready = readers[choice % readers.size()];
  };

  int count = 0;
  const auto collect = [&] {
    for (Kernel::PollFd& each : fds) {
      const Events all = each.fd < 0 ? Events::none : readiness(each.fd);
      const Events events = (all & (events_in(each.events) | always_reported)) |
                            when(&each == falsely_ready, Events::in);
      each.revents = static_cast<short>(events);
      if (events != Events::none && count++ == 0) latest_ready_ = {each.fd, mask_for(events)};
    }
    return count > 0;
  };
  const auto slept = sleep_in_poller(timeout, std::cref(collect), std::cref(feign_readiness));
  return slept ? Result<int>{count} : slept.error();
}

Result<int> Process::select(int count, FdSet& readable, FdSet& writable, Timeout timeout) {
  if (static_cast<std::size_t>(count) > readable.size()) return std::errc::invalid_argument;
  std::vector<Kernel::PollFd> fds;
  for (int fd = 0; fd < count; ++fd) {
    const auto bit = static_cast<std::size_t>(fd);
    const Events wanted = when(readable[bit], Events::in) | when(writable[bit], Events::out);
    if (wanted == Events::none) continue;
    if (readiness(fd) == Events::invalid) return std::errc::bad_file_descriptor;
    fds.push_back({fd, static_cast<short>(wanted), 0});
  }
  if (const auto polled = poll(fds, timeout); !polled) return polled;
  for (const Kernel::PollFd& each : fds) {
    const auto bit = static_cast<std::size_t>(each.fd);
    const Mask mask = mask_for(events_in(each.revents));
    readable[bit] = readable[bit] && has(mask, Mask::readable);
    writable[bit] = writable[bit] && has(mask, Mask::writable);
  }
  return static_cast<int>(readable.count() + writable.count());
}

}  // namespace ae::sim
