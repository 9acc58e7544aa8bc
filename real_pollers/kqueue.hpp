#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/descriptor_array.hpp"
#include "ae/shared.hpp"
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
    Slot& slot = slots_.make(fd);
    const Mask held = filters_for(slot, before);
    const Mask wanted = filters_for(slot, after);
    Result<> changed = move_filters(fd, held, wanted);

    // The BSDs refuse a write filter for a pipe whose reader has gone, though its handler has to
    // learn of that (DISP-9). They accept a read filter, which fires at once and stands in for it.
    // NetBSD's refusal is EBADF; a descriptor that is really closed refuses the read filter too.
    const bool may_lack_reader = changed.error() == std::errc::broken_pipe ||
                                 changed.error() == std::errc::bad_file_descriptor;
    if (may_lack_reader && has(wanted - held, Mask::writable)) {
      changed = move_filters(fd, held, Mask::readable);
      slot.lacks_reader = static_cast<bool>(changed);
    }
    if (after == Mask::none) slot.lacks_reader = false;
    return changed;
  }

  // A filter that has met a hang-up or an error fires, so its handler will discover it.
  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    // Room for both filters of every descriptor, so that no pair is split between polls. Given no
    // room at all, kevent would not wait. It is made here, because `change` may be called by
    // another thread while the kernel is writing to the array.
    const std::size_t room = 2 * (static_cast<std::size_t>(std::max(slots_.highest(), 0)) + 1);
    if (events_.size() < room) events_.resize(room);

    const auto count = system_->kevent_wait(queue_.get(), events_, clamped(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    const auto fired = std::span{events_}.first(static_cast<std::size_t>(*count));
    batch.reserve(batch.size() + fired.size());  // so that nothing throws with `merged` in use
    for (const auto& event : fired) {
      Slot& slot = slots_[fd_of(event)];
      slot.merged |= slot.lacks_reader.get() ? Mask::both : direction_of(S::filter_of(event));
    }
    for (const auto& event : fired) {
      const Mask mask = std::exchange(slots_[fd_of(event)].merged, Mask::none);
      if (mask != Mask::none) batch.push_back({fd_of(event), mask});
    }
    return {};
  }

 private:
  struct Slot {
    Mask merged = Mask::none;  // none between polls
    Shared<bool> lacks_reader;
  };

  static constexpr Filter filters[] = {Filter::read, Filter::write};

  static constexpr Mask direction_of(Filter filter) {
    return filter == Filter::read ? Mask::readable : Mask::writable;
  }

  static int fd_of(const typename S::Kevent& event) { return static_cast<int>(event.ident); }

  static Mask filters_for(const Slot& slot, Mask interest) {
    return slot.lacks_reader.get() && interest != Mask::none ? Mask::readable : interest;
  }

  // On failure the filters are as they were.
  Result<> move_filters(int fd, Mask before, Mask after) {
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
    return {};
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
  DescriptorArray<Slot> slots_;
  std::vector<typename S::Kevent> events_;
};

}  // namespace ae
