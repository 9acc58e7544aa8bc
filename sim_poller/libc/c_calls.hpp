#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <concepts>
#include <vector>

#include "sim_poller/kernel.hpp"
#include "sim_poller/libc/c_time.hpp"

namespace ae::sim::libc {

// A result as Linux gives it.
inline long in_linux_form(Result<> result) { return -static_cast<long>(result.error()); }
template <std::integral T>
long in_linux_form(Result<T> result) {
  return result ? static_cast<long>(*result) : -static_cast<long>(result.error());
}

// Linux's calls on descriptors, with their C structures and flags, made on a K that has the calls
// of a Kernel.
template <class K>
class CCalls {
 public:
  // `scratch` is kept by the caller, because loops pass arrays of ten thousand events.
  CCalls(K& kernel, std::vector<Kernel::EpollEvent>& scratch) : kernel_(kernel), ready_(scratch) {}

  // ---- Opening ----------------------------------------------------------------------------------

  // Every call that opens a descriptor spells these two flags as open(2) does.
  Result<int> with_flags(Result<int> fd, int flags) {
    if (fd) {
      static_cast<void>(kernel_.set_close_on_exec(*fd, (flags & O_CLOEXEC) != 0));
      static_cast<void>(kernel_.set_non_blocking(*fd, (flags & O_NONBLOCK) != 0));
    }
    return fd;
  }

  Result<> with_flags(Result<FdPair> pair, int flags, int* ends) {
    if (!pair) return pair.error();
    ends[0] = *with_flags(pair->first, flags);
    ends[1] = *with_flags(pair->second, flags);
    return {};
  }

  Result<> pipe2(int* ends, int flags) {
    if ((flags & ~common_flags) != 0) return not_modelled;
    return with_flags(kernel_.pipe(pipe_bytes), flags, ends);
  }

  Result<int> eventfd(unsigned initial, int flags) {
    if ((flags & ~(common_flags | EFD_SEMAPHORE)) != 0) return std::errc::invalid_argument;
    return with_flags(kernel_.event_counter(initial, (flags & EFD_SEMAPHORE) != 0), flags);
  }

  Result<int> epoll_create1(int flags) {
    if ((flags & ~O_CLOEXEC) != 0) return std::errc::invalid_argument;
    return with_flags(kernel_.epoll_create(), flags);
  }

  // ---- Timers -----------------------------------------------------------------------------------

  Result<int> timerfd_create(clockid_t clock, int flags) {
    if ((flags & ~common_flags) != 0) return std::errc::invalid_argument;
    const ClockKind kind = is_wall_clock(clock) ? ClockKind::wall : ClockKind::monotonic;
    return with_flags(kernel_.timer_create(kind), flags);
  }

  Result<> timerfd_gettime(int fd, itimerspec* value) {
    const auto setting = kernel_.timer_get(fd);
    if (!setting || value == nullptr) return setting.error();
    *value = {timespec_of(setting->interval), timespec_of(setting->delay)};
    return {};
  }

  Result<> timerfd_settime(int fd, int flags, const itimerspec* value, itimerspec* previous) {
    if (value == nullptr) return std::errc::bad_address;
    const TimerSetting setting{duration_of(value->it_value), duration_of(value->it_interval)};
    if (const auto read = timerfd_gettime(fd, previous); !read) return read;
    return kernel_.timer_set(fd, setting, (flags & TFD_TIMER_ABSTIME) != 0);
  }

  // ---- Flags ------------------------------------------------------------------------------------

  Result<int> fcntl(int fd, int command, long argument) {
    switch (command) {
      case F_GETFD: return flag_if(kernel_.close_on_exec(fd), FD_CLOEXEC, 0);
      case F_GETFL: return flag_if(kernel_.non_blocking(fd), O_RDWR | O_NONBLOCK, O_RDWR);
      case F_SETFD: return zero(kernel_.set_close_on_exec(fd, (argument & FD_CLOEXEC) != 0));
      case F_SETFL: return zero(kernel_.set_non_blocking(fd, (argument & O_NONBLOCK) != 0));
      default: return not_modelled;
    }
  }

  Result<> ioctl(int fd, unsigned long request, int* argument) {
    if (request == FIOCLEX || request == FIONCLEX) {
      return kernel_.set_close_on_exec(fd, request == FIOCLEX);
    }
    if (request != FIONBIO && request != FIONREAD) return not_modelled;
    if (argument == nullptr) return std::errc::bad_address;
    if (request == FIONBIO) return kernel_.set_non_blocking(fd, *argument != 0);
    const auto unread = kernel_.unread_bytes(fd);
    if (unread) *argument = static_cast<int>(*unread);
    return unread.error();
  }

  // ---- Waiting ----------------------------------------------------------------------------------

  Result<> epoll_ctl(int epoll, int op, int fd, const epoll_event* event) {
    if (op < EPOLL_CTL_ADD || op > EPOLL_CTL_MOD) return std::errc::invalid_argument;
    if (event == nullptr && op != EPOLL_CTL_DEL) return std::errc::bad_address;
    const epoll_event given = op == EPOLL_CTL_DEL ? epoll_event{} : *event;
    return kernel_.epoll_ctl(epoll, static_cast<EpollOp>(op), fd, Events{given.events},
                             given.data.u64);
  }

  Result<int> epoll_wait(int epoll, epoll_event* events, int capacity, Timeout timeout) {
    const auto room = static_cast<std::size_t>(std::max(capacity, 0));
    if (ready_.size() < room) ready_.resize(room);
    const auto count = kernel_.epoll_wait(epoll, {ready_.data(), room}, timeout);
    for (int i = 0; count && i < *count; ++i) {
      const auto& event = ready_[static_cast<std::size_t>(i)];
      events[i] = {event.events, {.u64 = event.data.u64}};
    }
    return count;
  }

  Result<int> poll(pollfd* fds, nfds_t count, Timeout timeout) {
    std::vector<Kernel::PollFd> entries;
    for (const pollfd& entry : std::span{fds, count})
      entries.push_back({entry.fd, entry.events, 0});
    const auto ready = kernel_.poll(entries, timeout);
    for (nfds_t i = 0; i < count; ++i) fds[i].revents = entries[i].revents;
    return ready;
  }

  Result<int> select(int count, fd_set* reading, fd_set* writing, fd_set* exceptional,
                     Timeout timeout) {
    const auto each_bit = [count](fd_set* set, auto action) {
      for (int fd = 0; set != nullptr && fd < std::min(count, FD_SETSIZE); ++fd) {
        action(fd, static_cast<std::size_t>(fd));
      }
    };
    const auto read_set = [&](fd_set* set) {
      FdSet bits;
      each_bit(set, [&](int fd, std::size_t bit) { bits[bit] = FD_ISSET(fd, set); });
      return bits;
    };
    const auto keep_only = [&](fd_set* set, const FdSet& bits) {
      each_bit(set, [&](int fd, std::size_t bit) {
        if (!bits[bit]) FD_CLR(fd, set);
      });
    };
    FdSet readable = read_set(reading);
    FdSet writable = read_set(writing);
    const auto ready = kernel_.select(count, readable, writable, timeout);
    if (ready) {
      keep_only(reading, readable);
      keep_only(writing, writable);
      keep_only(exceptional, {});
    }
    return ready;
  }

 private:
  static constexpr int common_flags = O_CLOEXEC | O_NONBLOCK;

  static Result<int> zero(Result<> done) { return done ? Result<int>{0} : done.error(); }
  static Result<int> flag_if(Result<bool> set, int yes, int no) {
    return set ? Result<int>{*set ? yes : no} : set.error();
  }

  K& kernel_;
  std::vector<Kernel::EpollEvent>& ready_;
};

}  // namespace ae::sim::libc
