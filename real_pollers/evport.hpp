#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/descriptor_array.hpp"
#include "ae/shared.hpp"
#include "ae/system.hpp"

namespace ae {

// An event port forgets a descriptor when it reports it. Each is associated again just before the
// next wait: done any sooner, it would report data that its handler has yet to read.
//
// An event's mask is fixed when it is posted. So a direction that becomes ready after the other is
// left for the next poll, and a handler may be called for data that another callback has read.
template <EventPortSystem S>
class EvportPoller {
 public:
  static constexpr const char* name = "evport";

  explicit EvportPoller(S& system)
      : system_(&system), port_(system, system.port_create().or_throw("port_create")) {}

  Result<> change(int fd, Mask before, Mask after) {
    Slot& slot = slots_.make(fd);
    slot.interest = after;  // first, in case the loop's thread takes the event at once
    if (after == Mask::none) {
      // The kernel refuses only what closing the descriptor has already removed.
      if (!slot.dissociated.get()) static_cast<void>(system_->port_dissociate(port_.get(), fd));
      return {};
    }
    if (before != Mask::none && slot.dissociated.get()) return {};  // the next poll sees to it

    slot.dissociated = false;
    const Result<> associated = associate(fd, after);
    if (!associated) {
      // A failed association ends the one that it was to replace.
      slot.interest = before;
      slot.dissociated = true;
      if (before != Mask::none) has_dropped_some_ = true;
    }
    return associated;
  }

  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    if (const auto restored = associate_fired(); !restored) return restored;
    if (const auto restored = associate_dropped(); !restored) return restored;

    // Room for every descriptor, so that none can starve. It is made here, because `change` may be
    // called by another thread while the kernel is writing to the array.
    const std::size_t room = static_cast<std::size_t>(std::max(slots_.highest(), 0)) + 1;
    if (events_.size() < room) events_.resize(room);

    const auto count = system_->port_getn(port_.get(), events_, clamped(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    // All are noted before the batch grows, which may throw.
    const auto taken = std::span{events_}.first(static_cast<std::size_t>(*count));
    for (const auto& event : taken) slots_[fd_of(event)].dissociated = true;
    fired_ = taken.size();
    for (const auto& event : taken) {
      const Mask mask = mask_for(static_cast<Events>(event.portev_events));
      if (mask != Mask::none) batch.push_back({fd_of(event), mask});
    }
    return {};
  }

 private:
  struct Slot {
    Shared<Mask> interest;
    Shared<bool> dissociated;  // by the port
  };

  static int fd_of(const typename S::PortEvent& event) {
    return static_cast<int>(event.portev_object);
  }

  Result<> associate(int fd, Mask interest) {
    return system_->port_associate(port_.get(), fd, events_for(interest));
  }

  // One that has been closed is passed over, as the port itself would have dropped it.
  Result<> associate_again(int fd) {
    Slot* const slot = slots_.find(fd);
    if (slot == nullptr || !slot->dissociated.get()) return {};
    const Mask interest = slot->interest.get();
    if (interest == Mask::none) return {};
    const Result<> associated = associate(fd, interest);
    if (!associated && associated.error() != std::errc::bad_file_descriptor) return associated;
    slot->dissociated = false;
    return {};
  }

  // After a failure, the next poll goes on from the same descriptor.
  Result<> associate_fired() {
    for (; fired_ > 0; --fired_) {
      const Result<> associated = associate_again(fd_of(events_[fired_ - 1]));
      if (!associated) return associated;
    }
    return {};
  }

  // A refusal is rare enough for a search.
  Result<> associate_dropped() {
    if (!has_dropped_some_.get()) return {};
    has_dropped_some_ = false;
    for (int fd = slots_.highest(); fd >= 0; --fd) {
      if (const Result<> associated = associate_again(fd); !associated) {
        has_dropped_some_ = true;
        return associated;
      }
    }
    return {};
  }

  S* system_;
  Descriptor<S> port_;
  DescriptorArray<Slot> slots_;
  std::vector<typename S::PortEvent> events_;
  std::size_t fired_ = 0;  // how many of `events_`, from the latest poll, are still to associate
  Shared<bool> has_dropped_some_;
};

}  // namespace ae
