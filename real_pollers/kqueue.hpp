#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/system.hpp"

namespace ae {

// To kqueue, reading and writing are two filters, registered and reported apart. To the loop they
// are one interest and one entry: the barrier and the rule against double calls depend on that.
template <KqueueSystem S>
class KqueuePoller {
 public:
  static constexpr const char* name = "kqueue";

  explicit KqueuePoller(S& system)
      : system_(&system), queue_(system, system.kqueue().or_throw("kqueue")) {}

  Result<> change(int fd, Mask before, Mask after) {
    if (before == Mask::none) make_room_for(fd);
    // Adding a filter again is harmless, and finds out whether the descriptor is still open.
    const Mask wanted = before == after ? after : after - before;
    Mask added = Mask::none;
    for (const Filter filter : filters) {
      if (!has(wanted, direction_of(filter))) continue;
      const Result<> outcome = system_->kevent_change(queue_.get(), KqueueOp::add, fd, filter);
      if (!outcome) {
        remove(fd, added - before);
        return outcome;
      }
      added |= direction_of(filter);
    }
    remove(fd, before - after);
    if (before == Mask::none) ++watched_;
    if (after == Mask::none) --watched_;
    return {};
  }

  // A filter that has met a hang-up or an error fires, so its handler will discover it.
  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const auto count = system_->kevent_wait(queue_.get(), events_, clamped(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    const auto fired = std::span{events_}.first(static_cast<std::size_t>(*count));
    batch.reserve(batch.size() + fired.size());  // so that nothing throws with `merged_` in use
    for (const auto& event : fired) merged_[event.ident] |= direction_of(S::filter_of(event));
    for (const auto& event : fired) {
      const Mask mask = std::exchange(merged_[event.ident], Mask::none);
      if (mask != Mask::none) batch.push_back({static_cast<int>(event.ident), mask});
    }
    return {};
  }

 private:
  static constexpr Filter filters[] = {Filter::read, Filter::write};

  static constexpr Mask direction_of(Filter filter) {
    return filter == Filter::read ? Mask::readable : Mask::writable;
  }

  void make_room_for(int fd) {
    if (fd >= std::ssize(merged_)) merged_.resize(static_cast<std::size_t>(fd) + 1);
    if (events_.size() < 2 * (watched_ + 1)) events_.resize(2 * events_.size());
  }

  // The kernel refuses only what closing the descriptor has already removed.
  void remove(int fd, Mask directions) {
    for (const Filter filter : filters) {
      if (!has(directions, direction_of(filter))) continue;
      static_cast<void>(system_->kevent_change(queue_.get(), KqueueOp::remove, fd, filter));
    }
  }

  S* system_;
  Descriptor<S> queue_;
  // Room for both filters of every watched descriptor, so that no pair is split between polls.
  // Given no room at all, kevent would not wait.
  std::vector<typename S::Kevent> events_ = std::vector<typename S::Kevent>(2);
  std::vector<Mask> merged_;  // by descriptor; all none between polls
  std::size_t watched_ = 0;
};

}  // namespace ae
