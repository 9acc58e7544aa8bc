#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/system.hpp"

namespace ae {

// An event port forgets a descriptor when it reports it. Each is associated again just before the
// next wait: done any sooner, it would report data that its handler has yet to read.
template <EventPortSystem S>
class EvportPoller {
 public:
  static constexpr const char* name = "evport";

  explicit EvportPoller(S& system)
      : system_(&system), port_(system, system.port_create().or_throw("port_create")) {}

  Result<> change(int fd, Mask before, Mask after) {
    if (before == Mask::none) make_room_for(fd);
    Slot& changed = slot(fd);
    if (after == Mask::none) {
      // The kernel refuses only what closing the descriptor has already removed.
      if (!changed.fired) static_cast<void>(system_->port_dissociate(port_.get(), fd));
      changed = {};
      --watched_;
      return {};
    }
    if (!changed.fired) {
      if (const auto associated = associate(fd, after); !associated) return associated;
    }
    changed.interest = after;
    if (before == Mask::none) ++watched_;
    return {};
  }

  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    if (const auto restored = associate_fired(); !restored) return restored;
    const auto count = system_->port_getn(port_.get(), events_, clamped(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    // All are noted before the batch grows, which may throw.
    const auto taken = std::span{events_}.first(static_cast<std::size_t>(*count));
    for (const auto& event : taken) slot(fd_of(event)).fired = true;
    fired_ = taken.size();
    for (const auto& event : taken) {
      const Mask mask = mask_for(static_cast<Events>(event.portev_events));
      if (mask != Mask::none) batch.push_back({fd_of(event), mask});
    }
    return {};
  }

 private:
  struct Slot {
    Mask interest = Mask::none;
    bool fired = false;  // watched, but not associated
  };

  static int fd_of(const typename S::PortEvent& event) {
    return static_cast<int>(event.portev_object);
  }

  Slot& slot(int fd) { return slots_[static_cast<std::size_t>(fd)]; }

  void make_room_for(int fd) {
    if (fd >= std::ssize(slots_)) slots_.resize(static_cast<std::size_t>(fd) + 1);
    if (watched_ == events_.size()) events_.resize(2 * watched_);
  }

  Result<> associate(int fd, Mask interest) {
    return system_->port_associate(port_.get(), fd, events_for(interest));
  }

  // After a failure, the next poll goes on from the same descriptor. One that has been closed is
  // passed over, as the port itself would have dropped it.
  Result<> associate_fired() {
    for (; fired_ > 0; --fired_) {
      const int fd = fd_of(events_[fired_ - 1]);
      if (!slot(fd).fired) continue;
      const Result<> associated = associate(fd, slot(fd).interest);
      if (!associated && associated.error() != std::errc::bad_file_descriptor) return associated;
      slot(fd).fired = false;
    }
    return {};
  }

  S* system_;
  Descriptor<S> port_;
  std::vector<Slot> slots_;  // by descriptor
  // Room for every watched descriptor, so that none can starve.
  std::vector<typename S::PortEvent> events_ = std::vector<typename S::PortEvent>(1);
  std::size_t fired_ = 0;  // how many of `events_`, from the latest poll, are still to associate
  std::size_t watched_ = 0;
};

}  // namespace ae
