// The calls of include/sys/event.h and include/port.h. Linux has neither, so outside a diversion
// they fail with ENOSYS.
#pragma GCC visibility push(default)
#include "sim_poller/libc/include/port.h"
#include "sim_poller/libc/include/sys/event.h"
#pragma GCC visibility pop

#include <limits>

#include "sim_poller/libc/diversion.hpp"

namespace {

using namespace ae;
using namespace ae::sim;
using namespace ae::sim::libc;

constexpr auto absent = std::errc::function_not_supported;

int descriptor_of(std::uintptr_t object) {
  return object > std::numeric_limits<int>::max() ? -1 : static_cast<int>(object);
}

// ---- kqueue -------------------------------------------------------------------------------------

// The kernel holds only the filters that are enabled.
Result<> apply(int queue, const struct kevent& change) {
  if (change.filter != EVFILT_READ && change.filter != EVFILT_WRITE) return not_modelled;
  const Filter filter = change.filter == EVFILT_READ ? Filter::read : Filter::write;
  const int fd = descriptor_of(change.ident);
  if (!kernel()->is_open(fd)) return std::errc::bad_file_descriptor;
  auto& notes = diversion().notes;
  const std::tuple key{queue, fd, filter};
  const auto known = notes.find(key);
  const bool adds = (change.flags & EV_ADD) != 0;
  if (!adds && known == notes.end()) return std::errc::no_such_file_or_directory;

  Note note = adds ? Note{change.udata, change.flags, true} : known->second;
  note.enabled |= (change.flags & EV_ENABLE) != 0;
  note.enabled &= (change.flags & (EV_DISABLE | EV_DELETE)) == 0;
  Result<> changed;
  if (note.enabled) {
    const bool clears = (note.flags & EV_CLEAR) != 0;
    changed = kernel()->kevent_change(queue, KqueueOp::add, fd, filter,
                                      when(clears, Events::edge_triggered));
  } else if (known != notes.end() && known->second.enabled) {
    changed = kernel()->kevent_change(queue, KqueueOp::remove, fd, filter);
  }
  if (changed) notes[key] = note;
  if ((change.flags & EV_DELETE) != 0) notes.erase(key);
  return changed;
}

struct kevent deliver(int queue, Kernel::Kevent ready) {
  const int fd = descriptor_of(ready.ident);
  const bool reading = ready.filter == Filter::read;
  const Note note = diversion().notes[{queue, fd, ready.filter}];
  const Events end = Events::hang_up | Events::error | when(reading, Events::peer_shut_down);
  const unsigned flags = (note.flags & (EV_ONESHOT | EV_CLEAR | EV_DISPATCH)) |
                         (has(kernel()->readiness(fd), end) ? EV_EOF : 0U);
  const auto unread = kernel()->unread_bytes(fd);
  struct kevent event{};
  EV_SET(&event, fd, reading ? EVFILT_READ : EVFILT_WRITE, flags, 0,
         reading && unread ? *unread : 1, note.user);
  if ((flags & (EV_ONESHOT | EV_DISPATCH)) != 0) {
    struct kevent change = event;
    change.flags = (flags & EV_ONESHOT) != 0 ? EV_DELETE : EV_DISABLE;
    static_cast<void>(apply(queue, change));
  }
  return event;
}

// A change that fails is reported as an event if there is room, and the call then does not wait.
Result<int> change_and_wait(int queue, std::span<const struct kevent> changes,
                            std::span<struct kevent> events, Timeout timeout) {
  if (!kernel()->is_open(queue)) return std::errc::bad_file_descriptor;
  std::size_t receipts = 0;
  for (struct kevent change : changes) {
    const Result<> applied = apply(queue, change);
    if (applied && (change.flags & EV_RECEIPT) == 0) continue;
    if (receipts == events.size()) return applied ? Result<int>{0} : applied.error();
    change.flags = EV_ERROR;
    change.data = static_cast<int>(applied.error());
    events[receipts++] = change;
  }
  if (receipts > 0 || events.empty()) return static_cast<int>(receipts);

  // No more can be ready than is registered, which is usually far less than there is room for.
  std::vector<Kernel::Kevent> ready(std::min(events.size(), diversion().notes.size() + 1));
  const auto count = kernel()->kevent_wait(queue, ready, timeout);
  for (std::size_t i = 0; count && i < static_cast<std::size_t>(*count); ++i) {
    events[i] = deliver(queue, ready[i]);
  }
  return count;
}

// ---- Event ports --------------------------------------------------------------------------------

Result<> check_object(int port, int source, int fd) {
  if (kernel() == nullptr) return absent;
  if (!kernel()->is_open(port)) return std::errc::bad_file_descriptor;
  if (source != PORT_SOURCE_FD) return not_modelled;
  return kernel()->is_open(fd) ? std::errc{} : std::errc{EBADFD};
}

// Waits until `wanted` events have been taken. Those taken before a failure are still delivered.
Result<> take_events(int port, std::span<port_event_t> events, uint_t wanted, uint_t& taken,
                     Timeout timeout) {
  const Instant start = kernel()->monotonic_time();
  do {
    const Duration spent = kernel()->monotonic_time() - start;
    const Timeout left = wanted == 0 ? Duration{} : timeout ? *timeout - spent : timeout;
    std::vector<Kernel::PortEvent> ready(
        std::min(events.size() - taken, diversion().notes.size() + 1));
    const auto count = kernel()->port_getn(port, ready, left);
    if (!count) return count.error();
    if (*count == 0 && wanted > 0) return std::errc{ETIME};
    for (const auto& event : std::span{ready}.first(static_cast<std::size_t>(*count))) {
      const Note note = diversion().notes[{port, descriptor_of(event.portev_object), Filter::read}];
      events[taken++] = {event.portev_events, PORT_SOURCE_FD, 0, event.portev_object, note.user};
    }
  } while (taken < wanted);
  return {};
}

}  // namespace

int kqueue1(int flags) {
  if (kernel() == nullptr) return fail(absent);
  return outcome(adopt(calls().with_flags(kernel()->kqueue(), flags)));
}

int kqueue() { return kqueue1(0); }

int kevent(int queue, const struct kevent* changes, int change_count, struct kevent* events,
           int event_count, const timespec* timeout) {
  if (kernel() == nullptr) return fail(absent);
  if (change_count < 0 || event_count < 0) return fail(std::errc::invalid_argument);
  return outcome(change_and_wait(queue, {changes, static_cast<std::size_t>(change_count)},
                                 {events, static_cast<std::size_t>(event_count)},
                                 timeout_of(timeout)));
}

int port_create() {
  if (kernel() == nullptr) return fail(absent);
  return outcome(adopt(calls().with_flags(kernel()->port_create(), 0)));
}

int port_associate(int port, int source, uintptr_t object, int events, void* user) {
  const int fd = descriptor_of(object);
  if (const auto valid = check_object(port, source, fd); !valid) return outcome(valid);
  const auto associated = kernel()->port_associate(port, fd, Events{static_cast<ushort_t>(events)});
  if (associated) diversion().notes[{port, fd, Filter::read}] = {user, 0, true};
  return outcome(associated);
}

int port_dissociate(int port, int source, uintptr_t object) {
  const int fd = descriptor_of(object);
  if (const auto valid = check_object(port, source, fd); !valid) return outcome(valid);
  return outcome(kernel()->port_dissociate(port, fd));
}

int port_getn(int port, port_event_t* list, uint_t max, uint_t* nget, const timespec* timeout) {
  if (kernel() == nullptr) return fail(absent);
  if (max == 0) return fail(not_modelled);  // which asks how many events are waiting
  if (*nget > max) return fail(std::errc::invalid_argument);
  const uint_t wanted = std::exchange(*nget, 0);
  return outcome(take_events(port, {list, max}, wanted, *nget, timeout_of(timeout)));
}

int port_get(int port, port_event_t* event, const timespec* timeout) {
  uint_t count = 1;
  return port_getn(port, event, 1, &count, timeout);
}

int port_send(int /*port*/, int /*events*/, void* /*user*/) { return fail(not_modelled); }
