// epoll(7), kqueue(2) and port_associate(3C): three sets of rules over one kind of ready list.
#include <algorithm>
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {

using Kind = Queue::Kind;

// ---- What they share ----------------------------------------------------------------------------

bool Kernel::is_queue(int fd, Kind kind) const {
  const auto* found = is_open(fd) ? std::get_if<Queue>(&file(id_of(fd)).object) : nullptr;
  return found != nullptr && found->kind == kind;
}

bool Kernel::is_poller(int fd) const {
  return is_open(fd) && std::holds_alternative<Queue>(file(id_of(fd)).object);
}

Events Kernel::delivered(int fd) const {
  const auto found = latest_full_batch_.find(id_of(fd));
  return found == latest_full_batch_.end() ? Events::none : found->second;
}

Result<int> Kernel::open_queue(Kind kind) {
  if (const auto admitted = admit(Call::create_poller); !admitted) return admitted.error();
  return open_new({Queue{kind}});
}

Interest* Kernel::find_interest(FileId set, Queue::Member member) {
  for (Interest& interest : file(member.file).interests) {
    if (interest.queue == set && interest.filter == member.filter) return &interest;
  }
  return nullptr;
}

Result<> Kernel::set_interest(FileId id, Interest wanted) {
  if (const auto admitted = admit(Call::change_interest); !admitted) return admitted;
  Interest* interest = find_interest(wanted.queue, {id, wanted.filter});
  if (interest == nullptr) interest = &file(id).interests.emplace_back();
  wanted.queued = interest->queued;
  *interest = wanted;
  if (has(readiness_of(id), wanted.events | unmaskable)) enqueue(id, *interest);
  return {};
}

Result<> Kernel::forget_interest(FileId set, Queue::Member member) {
  const Interest* interest = find_interest(set, member);
  if (interest == nullptr) return std::errc::no_such_file_or_directory;
  if (interest->queued) std::erase(queue(set).candidates, member);
  auto& interests = file(member.file).interests;
  interests.erase(interests.begin() + (interest - interests.data()));
  return {};
}

// An edge is raised for those who asked for its cause, though it then reports all that is ready.
void Kernel::notify(FileId id, Events cause) {
  for (Interest& interest : file(id).interests) {
    if (has(cause, interest.events | unmaskable)) enqueue(id, interest);
  }
}

void Kernel::enqueue(FileId id, Interest& interest) {
  if (interest.spent) return;
  // illumos fixes an event's mask when it is posted, whatever happens before it is retrieved.
  if (queue(interest.queue).kind == Kind::event_port && interest.posted == Events::none) {
    interest.posted = readiness_of(id) & (interest.events | unmaskable);
  }
  if (interest.queued) return;
  interest.queued = true;
  queue(interest.queue).candidates.push_back({id, interest.filter});
}

template <class Event>
Kernel::Collected Kernel::collect(FileId set, std::span<Event> ready, const auto& event_for) {
  const auto events_of = [this, set](Queue::Member member) {
    const Interest& interest = *find_interest(set, member);
    if (interest.posted != Events::none) return interest.posted;
    return readiness_of(member.file) & (interest.events | unmaskable);
  };
  auto& candidates = queue(set).candidates;
  const std::size_t queued = candidates.size();
  std::size_t count = 0;
  std::size_t seen = 0;
  for (; seen < queued && count < ready.size(); ++seen) {
    const Queue::Member member = candidates[seen];
    Interest& interest = *find_interest(set, member);
    const Events events = events_of(member);
    interest.queued = false;
    if (events == Events::none) continue;
    ready[count++] = event_for(interest, events);
    interest.spent = has(interest.events, Events::one_shot);
    // A level-triggered file goes to the back of the queue, so a small array starves nobody.
    if (!has(interest.events, Events::edge_triggered)) enqueue(member.file, interest);
  }
  const bool more = std::ranges::any_of(std::span{candidates}.subspan(seen, queued - seen),
                                        [&](auto left) { return events_of(left) != Events::none; });
  if (more) {
    latest_full_batch_.clear();
    for (const Queue::Member member : std::span{candidates}.first(seen)) {
      if (events_of(member) == Events::none) continue;
      latest_full_batch_[member.file] |= find_interest(set, member)->events;
    }
  }
  candidates.erase(candidates.begin(), candidates.begin() + static_cast<std::ptrdiff_t>(seen));
  random_.shuffle(ready.first(count));
  return {static_cast<int>(count), more};
}

// ---- epoll --------------------------------------------------------------------------------------

Result<int> Kernel::epoll_create() { return open_queue(Kind::epoll); }

Result<> Kernel::epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
  if (!is_open(epoll) || !is_open(fd)) return std::errc::bad_file_descriptor;
  const FileId set = id_of(epoll);
  const FileId id = id_of(fd);
  if (std::holds_alternative<DiskFile>(file(id).object)) return std::errc::operation_not_permitted;
  if (!is_queue(epoll, Kind::epoll) || set == id) return std::errc::invalid_argument;
  if (std::holds_alternative<Queue>(file(id).object)) return not_modelled;
  if (op == EpollOp::remove) return forget_interest(set, {id});

  const bool known = find_interest(set, {id}) != nullptr;
  if (op == EpollOp::add && known) return std::errc::file_exists;
  if (op == EpollOp::modify && !known) return std::errc::no_such_file_or_directory;
  return set_interest(id, {set, Filter::read, events, data});
}

Result<int> Kernel::epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds) {
  return epoll_wait(epoll, ready, from_milliseconds(milliseconds));
}

Result<int> Kernel::epoll_wait(int epoll, std::span<EpollEvent> ready, Timeout timeout) {
  const auto attempt = [&]() -> Result<Collected> {
    if (!is_open(epoll)) return std::errc::bad_file_descriptor;
    if (ready.empty() || !is_queue(epoll, Kind::epoll)) return std::errc::invalid_argument;
    return collect(id_of(epoll), ready, [](const Interest& interest, Events events) {
      return EpollEvent{bits(events), {interest.data}};
    });
  };
  return wait(timeout, std::cref(attempt));
}

// ---- kqueue -------------------------------------------------------------------------------------

Result<int> Kernel::kqueue() { return open_queue(Kind::kqueue); }

Result<> Kernel::kevent_change(int queue, KqueueOp op, int fd, Filter filter, Events trigger) {
  if (!is_queue(queue, Kind::kqueue) || !is_open(fd)) return std::errc::bad_file_descriptor;
  if (op == KqueueOp::remove) return forget_interest(id_of(queue), {id_of(fd), filter});

  const auto* end = std::get_if<Stream>(&file(id_of(fd)).object);
  const bool lacks_reader =
      end != nullptr && end->kind == Stream::Kind::pipe_writer && end->peer == FileId::none;
  const bool is_new = find_interest(id_of(queue), {id_of(fd), filter}) == nullptr;
  if (lacks_reader && is_new && filter == Filter::write) {
    if (kqueue_of_ == KqueueOf::freebsd) return std::errc::broken_pipe;
    if (kqueue_of_ == KqueueOf::netbsd) return std::errc::bad_file_descriptor;
  }
  const Events events = (filter == Filter::read ? Events::in : Events::out) | trigger;
  return set_interest(id_of(fd), {id_of(queue), filter, events, static_cast<std::uint64_t>(fd)});
}

Result<int> Kernel::kevent_wait(int queue, std::span<Kevent> ready, Timeout timeout) {
  const auto attempt = [&]() -> Result<Collected> {
    if (!is_queue(queue, Kind::kqueue)) return std::errc::bad_file_descriptor;
    return collect(id_of(queue), ready, [](const Interest& interest, Events) {
      return Kevent{static_cast<std::uintptr_t>(interest.data), interest.filter};
    });
  };
  // With no room for events it returns at once, whatever the timeout.
  return wait(ready.empty() ? Duration::zero() : timeout, std::cref(attempt));
}

// ---- Event ports --------------------------------------------------------------------------------

Result<int> Kernel::port_create() { return open_queue(Kind::event_port); }

// Associating again ends the old association and withdraws its event, even if the new one fails.
Result<> Kernel::port_associate(int port, int fd, Events events) {
  if (!is_queue(port, Kind::event_port) || !is_open(fd)) return std::errc::bad_file_descriptor;
  static_cast<void>(forget_interest(id_of(port), {id_of(fd)}));
  return set_interest(id_of(fd), {id_of(port), Filter::read, events | Events::one_shot,
                                  static_cast<std::uint64_t>(fd)});
}

Result<> Kernel::port_dissociate(int port, int fd) {
  if (!is_queue(port, Kind::event_port) || !is_open(fd)) return std::errc::bad_file_descriptor;
  // Retrieving its event has ended an association.
  const Interest* interest = find_interest(id_of(port), {id_of(fd)});
  if (interest != nullptr && interest->spent) return std::errc::no_such_file_or_directory;
  return forget_interest(id_of(port), {id_of(fd)});
}

Result<int> Kernel::port_getn(int port, std::span<PortEvent> ready, Timeout timeout) {
  const auto attempt = [&]() -> Result<Collected> {
    if (ready.empty()) return std::errc::invalid_argument;
    if (!is_queue(port, Kind::event_port)) return std::errc::bad_file_descriptor;
    const Collected found =
        collect(id_of(port), ready, [](const Interest& interest, Events events) {
          return PortEvent{static_cast<int>(events), static_cast<std::uintptr_t>(interest.data)};
        });
    being_delivered_ = ready.first(static_cast<std::size_t>(found.count));
    return found;
  };
  const Result<int> count = wait(timeout, std::cref(attempt));
  being_delivered_ = {};
  return count;
}

Events Kernel::readiness_at_wait(int fd) const {
  const auto delivered = std::ranges::find(being_delivered_, static_cast<std::uintptr_t>(fd),
                                           &PortEvent::portev_object);
  return delivered == being_delivered_.end() ? readiness(fd)
                                             : static_cast<Events>(delivered->portev_events);
}

}  // namespace ae::sim
