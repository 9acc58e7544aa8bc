// eventfd(2) and timerfd_create(2): descriptors that are read as one 64-bit count.
#include <algorithm>
#include <cstring>
#include <limits>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

using Count = std::uint64_t;

constexpr Count largest_count = std::numeric_limits<Count>::max() - 1;

std::size_t deliver(Count count, std::span<char> buffer) {
  std::memcpy(buffer.data(), &count, sizeof count);
  return sizeof count;
}

}  // namespace

Result<int> Kernel::event_counter(std::uint64_t initial, bool is_semaphore) {
  return open_new({Counter{initial, is_semaphore}});
}

Result<std::size_t> Kernel::read_counter(FileId id, std::span<char> buffer) {
  auto& counter = std::get<Counter>(file(id).object);
  if (buffer.size() < sizeof(Count)) return std::errc::invalid_argument;
  if (counter.value == 0) return would_block;
  const Count taken = counter.is_semaphore ? 1 : counter.value;
  counter.value -= taken;
  notify(id, Events::out);
  return deliver(taken, buffer);
}

Result<std::size_t> Kernel::write_counter(FileId id, std::string_view bytes) {
  auto& counter = std::get<Counter>(file(id).object);
  Count added = 0;
  if (bytes.size() != sizeof added) return std::errc::invalid_argument;
  std::memcpy(&added, bytes.data(), sizeof added);
  if (added > largest_count) return std::errc::invalid_argument;
  if (added > largest_count - counter.value) return would_block;
  counter.value += added;
  notify(id, Events::in);
  return sizeof added;
}

Events Kernel::readiness_of(const Counter& counter) {
  return when(counter.value > 0, Events::in) | when(counter.value < largest_count, Events::out);
}

Result<int> Kernel::timer_create(ClockKind clock) { return open_new({Timer{clock}}); }

Result<> Kernel::timer_set(int fd, TimerSetting setting, bool is_absolute) {
  const auto found = object<Timer>(fd, std::errc::invalid_argument);
  if (!found) return found.error();
  if (std::min(setting.delay, setting.interval).count() < 0) return std::errc::invalid_argument;
  Timer& timer = **found;
  const Instant reading = timer.clock == ClockKind::wall ? wall_time() : now_;
  const Instant expiry = (is_absolute ? Instant{now_ - reading} : now_) + Delay{setting.delay};
  timer.expiry = setting.delay == Duration::zero() ? std::nullopt : std::optional{expiry};
  timer.interval = Delay{setting.interval}.length();
  const bool expired = has(readiness_of(timer), Events::in);
  set_alarm(id_of(fd), expired ? std::nullopt : timer.expiry);
  if (expired) notify(id_of(fd), Events::in);
  return {};
}

Result<TimerSetting> Kernel::timer_get(int fd) {
  const auto found = object<Timer>(fd, std::errc::invalid_argument);
  if (!found) return found.error();
  const auto& [clock, expiry, interval] = **found;
  if (expiry > now_) return TimerSetting{*expiry - now_, interval};
  if (!expiry || interval == Duration::zero()) return TimerSetting{{}, interval};
  return TimerSetting{interval - (now_ - *expiry) % interval, interval};
}

// As in Linux, a periodic timer starts again only when it is read.
Result<std::size_t> Kernel::read_timer(FileId id, std::span<char> buffer) {
  auto& timer = std::get<Timer>(file(id).object);
  if (buffer.size() < sizeof(Count)) return std::errc::invalid_argument;
  if (!timer.expiry || *timer.expiry > now_) return would_block;
  const bool periodic = timer.interval > Duration::zero();
  const auto expirations = 1 + (periodic ? (now_ - *timer.expiry) / timer.interval : 0);
  const Instant next = *timer.expiry + expirations * timer.interval;
  timer.expiry = periodic ? std::optional{next} : std::nullopt;
  set_alarm(id, timer.expiry);
  return deliver(static_cast<Count>(expirations), buffer);
}

Events Kernel::readiness_of(const Timer& timer) const {
  return when(timer.expiry && *timer.expiry <= now_, Events::in);
}

Timeout Kernel::until_next_timer() const {
  Timeout soonest = forever;
  for (const File& each : files_) {
    const auto* timer = std::get_if<Timer>(&each.object);
    if (timer == nullptr || !timer->expiry) continue;
    const Duration left = std::max(*timer->expiry, now_) - now_;
    soonest = std::min(left, soonest.value_or(left));
  }
  return soonest;
}

}  // namespace ae::sim
