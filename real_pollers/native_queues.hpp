#pragma once

// A build may define these itself, as ours does for libkqueue on Linux.
#if defined(__linux__) && !defined(AE_HAVE_EPOLL)
#define AE_HAVE_EPOLL 1
#endif
#if (defined(__APPLE__) || defined(__FreeBSD__) || defined(__NetBSD__) || defined(__OpenBSD__) || \
     defined(__DragonFly__)) &&                                                                   \
    !defined(AE_HAVE_KQUEUE)
#define AE_HAVE_KQUEUE 1
#endif
#if defined(__sun) && !defined(AE_HAVE_EVPORT)
#define AE_HAVE_EVPORT 1
#endif

#include <sys/types.h>  // older BSD headers assume it

#if AE_HAVE_EPOLL
#include <sys/epoll.h>
#endif
#if AE_HAVE_KQUEUE
#include <sys/event.h>
#endif
#if AE_HAVE_EVPORT
#include <port.h>
#endif

#include <cerrno>
#include <cstdint>
#include <span>

#include "ae/system.hpp"
#include "real_pollers/posix.hpp"

// The parts of RealSystem that only some platforms have. Elsewhere each is empty, so that
// RealSystem does not satisfy its concept.
namespace ae::posix {

struct EpollCalls {
#if AE_HAVE_EPOLL
  using EpollEvent = ::epoll_event;

  static Result<int> epoll_create() { return number(::epoll_create1(EPOLL_CLOEXEC)); }

  static Result<> epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
    EpollEvent event{.events = bits(events), .data = {.u64 = data}};
    return status(::epoll_ctl(epoll, static_cast<int>(op), fd, &event));
  }

  static Result<int> epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds) {
    return number(::epoll_wait(epoll, ready.data(), static_cast<int>(ready.size()), milliseconds));
  }
#endif
};

struct KqueueCalls {
#if AE_HAVE_KQUEUE
  using Kevent = struct ::kevent;

  static Filter filter_of(const Kevent& event) {
    return event.filter == EVFILT_READ ? Filter::read : Filter::write;
  }

  static Result<int> kqueue() { return closing_on_exec(::kqueue()); }

  // With no room for events, kevent returns at once and reports a failed change in errno.
  static Result<> kevent_change(int queue, KqueueOp op, int fd, Filter filter) {
    Kevent change{};
    change.ident = static_cast<std::uintptr_t>(fd);
    change.filter = filter == Filter::read ? EVFILT_READ : EVFILT_WRITE;
    change.flags = op == KqueueOp::add ? EV_ADD : EV_DELETE;
    errno = 0;
    if (::kevent(queue, &change, 1, nullptr, 0, nullptr) == 0) return {};
    // EINTR comes after the change. libkqueue fails, with no errno, to add a filter that it has.
    if (errno == EINTR || errno == 0) return {};
    return last_error();
  }

  static Result<int> kevent_wait(int queue, std::span<Kevent> ready, Timeout timeout) {
    const timespec wait = timespec_of(timeout.value_or(Duration{}));
#ifdef __NetBSD__
    const auto room = ready.size();
#else
    const auto room = static_cast<int>(ready.size());
#endif
    return number(::kevent(queue, nullptr, 0, ready.data(), room, timeout ? &wait : nullptr));
  }
#endif
};

struct EventPortCalls {
#if AE_HAVE_EVPORT
  using PortEvent = ::port_event_t;

  static Result<int> port_create() { return closing_on_exec(::port_create()); }

  static Result<> port_associate(int port, int fd, Events events) {
    return outcome(::port_associate(port, PORT_SOURCE_FD, static_cast<std::uintptr_t>(fd),
                                    static_cast<int>(events), nullptr));
  }

  static Result<> port_dissociate(int port, int fd) {
    return outcome(::port_dissociate(port, PORT_SOURCE_FD, static_cast<std::uintptr_t>(fd)));
  }

  // A call that fails may still have taken events, and losing one loses its association. One that
  // took none may leave `count` as it was, so the first entry is what tells.
  static Result<int> port_getn(int port, std::span<PortEvent> ready, Timeout timeout) {
    if (ready.empty()) return std::errc::invalid_argument;
    timespec wait = timespec_of(timeout.value_or(Duration{}));
    unsigned count = 1;
    ready.front().portev_source = 0;
    const int result = ::port_getn(port, ready.data(), static_cast<unsigned>(ready.size()), &count,
                                   timeout ? &wait : nullptr);
    if (ready.front().portev_source != 0) return static_cast<int>(count);
    if (result < 0 && errno != ETIME) return last_error();
    return 0;
  }

 private:
  // EBADFD is how these calls say that the object, and not the port, is closed.
  static Result<> outcome(int result) {
    return result < 0 && errno == EBADFD ? std::errc::bad_file_descriptor : status(result);
  }
#endif
};

}  // namespace ae::posix
