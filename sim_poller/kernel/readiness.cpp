// What is ready, and the two calls that ask afresh each time: poll and select.
#include "sim_poller/kernel.hpp"

namespace ae::sim {

Events Kernel::readiness(int fd) const {
  return is_open(fd) ? readiness_of(id_of(fd)) : Events::invalid;
}

Events Kernel::readiness_of(FileId id) const {
  const auto& object = file(id).object;
  if (const auto* end = std::get_if<Stream>(&object)) return readiness_of(*end);
  if (const auto* counter = std::get_if<Counter>(&object)) return readiness_of(*counter);
  if (const auto* timer = std::get_if<Timer>(&object)) return readiness_of(*timer);
  if (const auto* socket = std::get_if<Listener>(&object)) {
    if (!socket->listens) return Events::out | Events::hang_up;
    return when(!socket->waiting.empty(), Events::in);
  }
  return when(std::holds_alternative<DiskFile>(object), Events::in | Events::out);
}

void Kernel::report_afresh(int fd) {
  const FileId id = id_of(fd);
  if (id == FileId::none) return;
  for (Interest& interest : file(id).interests) {
    if (has(readiness_of(id), interest.events | unmaskable)) enqueue(id, interest);
  }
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

}  // namespace ae::sim
