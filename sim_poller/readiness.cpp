// poll, select and epoll.
#include <algorithm>
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

// Reported whatever the interest.
constexpr Events unmaskable = Events::error | Events::hang_up | Events::invalid;

Timeout from_milliseconds(int milliseconds) {
  return milliseconds < 0 ? forever : Timeout{std::chrono::milliseconds{milliseconds}};
}

auto interest_of(File& member, FileId epoll) {
  return std::ranges::find(member.interests, epoll, &Interest::epoll);
}

}  // namespace

Events Kernel::readiness(int fd) const {
  return is_open(fd) ? readiness_of(id_of(fd)) : Events::invalid;
}

Events Kernel::readiness_of(FileId id) const {
  const auto& object = file(id).object;
  if (const auto* end = std::get_if<Stream>(&object)) return readiness_of(*end);
  if (const auto* listener = std::get_if<Listener>(&object)) {
    return when(!listener->waiting.empty(), Events::in);
  }
  return when(std::holds_alternative<DiskFile>(object), Events::in | Events::out);
}

Result<int> Kernel::poll(std::span<PollFd> fds, int milliseconds) {
  return poll(fds, from_milliseconds(milliseconds));
}

Result<int> Kernel::poll(std::span<PollFd> fds, Timeout timeout) {
  return wait(timeout, [this, &fds]() -> Result<Collected> {
    Collected found;
    for (PollFd& entry : fds) {
      const Events wanted = Events{static_cast<std::uint16_t>(entry.events)} | unmaskable;
      entry.revents = static_cast<short>(when(entry.fd >= 0, readiness(entry.fd) & wanted));
      if (entry.revents != 0) ++found.count;
    }
    return found;
  });
}

Result<int> Kernel::select(int count, FdSet& readable, FdSet& writable, Timeout timeout) {
  FdSet can_read;
  FdSet can_write;
  const auto ready = wait(timeout, [&]() -> Result<Collected> {
    if (static_cast<std::size_t>(count) > readable.size()) return std::errc::invalid_argument;
    for (int fd = 0; fd < count; ++fd) {
      const auto bit = static_cast<std::size_t>(fd);
      if (!readable[bit] && !writable[bit]) continue;
      if (!is_open(fd)) return std::errc::bad_file_descriptor;
      const Events events = readiness(fd);
      can_read[bit] = readable[bit] && has(events, Events::in | Events::hang_up | Events::error);
      can_write[bit] = writable[bit] && has(events, Events::out | Events::error);
    }
    return Collected{static_cast<int>(can_read.count() + can_write.count())};
  });
  if (ready) {
    readable = can_read;
    writable = can_write;
  }
  return ready;
}

Result<int> Kernel::epoll_create() {
  if (const auto admitted = admit(Call::create_poller); !admitted) return admitted.error();
  return open_new({Epoll{}});
}

Result<> Kernel::epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
  if (!is_open(epoll) || !is_open(fd)) return std::errc::bad_file_descriptor;
  const FileId set = id_of(epoll);
  const FileId id = id_of(fd);
  File& member = file(id);
  if (std::holds_alternative<DiskFile>(member.object)) return std::errc::operation_not_permitted;
  if (!std::holds_alternative<Epoll>(file(set).object) || set == id) {
    return std::errc::invalid_argument;
  }

  auto interest = interest_of(member, set);
  const bool known = interest != member.interests.end();
  if (op == EpollOp::add && known) return std::errc::file_exists;
  if (op != EpollOp::add && !known) return std::errc::no_such_file_or_directory;
  if (op == EpollOp::remove) {
    forget_interest(id, set);
    return {};
  }
  if (const auto admitted = admit(Call::change_interest); !admitted) return admitted;
  if (!known) interest = member.interests.insert(interest, {set, events, data});
  *interest = {set, events, data, interest->queued};
  enqueue(id, *interest);
  return {};
}

void Kernel::forget_interest(FileId id, FileId epoll) {
  const auto interest = interest_of(file(id), epoll);
  if (interest->queued) std::erase(std::get<Epoll>(file(epoll).object).candidates, id);
  file(id).interests.erase(interest);
}

void Kernel::notify(FileId id) {
  for (Interest& interest : file(id).interests) enqueue(id, interest);
}

void Kernel::enqueue(FileId id, Interest& interest) {
  if (interest.queued || interest.spent) return;
  if (!has(readiness_of(id), interest.events | unmaskable)) return;
  interest.queued = true;
  std::get<Epoll>(file(interest.epoll).object).candidates.push_back(id);
}

Kernel::Collected Kernel::collect_epoll(FileId epoll, std::span<EpollEvent> ready) {
  auto& candidates = std::get<Epoll>(file(epoll).object).candidates;
  const std::size_t queued = candidates.size();
  std::size_t count = 0;
  std::size_t seen = 0;
  for (; seen < queued; ++seen) {
    const FileId id = candidates[seen];
    Interest& interest = *interest_of(file(id), epoll);
    const Events events = readiness_of(id) & (interest.events | unmaskable);
    if (events != Events::none && count == ready.size()) break;
    interest.queued = false;
    if (events == Events::none) continue;
    ready[count++] = {bits(events), {interest.data}};
    interest.spent = has(interest.events, Events::one_shot);
    // A level-triggered file goes to the back of the queue, so a small array starves nobody.
    if (!has(interest.events, Events::edge_triggered)) enqueue(id, interest);
  }
  candidates.erase(candidates.begin(), candidates.begin() + static_cast<std::ptrdiff_t>(seen));
  random_.shuffle(ready.first(count));
  return {static_cast<int>(count), seen < queued};
}

Result<int> Kernel::epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds) {
  return epoll_wait(epoll, ready, from_milliseconds(milliseconds));
}

Result<int> Kernel::epoll_wait(int epoll, std::span<EpollEvent> ready, Timeout timeout) {
  const auto collect = [&]() -> Result<Collected> {
    if (ready.empty()) return std::errc::invalid_argument;
    if (const auto set = object<Epoll>(epoll, std::errc::invalid_argument); !set) {
      return set.error();
    }
    return collect_epoll(id_of(epoll), ready);
  };
  return wait(timeout, std::cref(collect));
}

}  // namespace ae::sim
