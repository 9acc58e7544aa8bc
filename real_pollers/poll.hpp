#pragma once

#include <cstddef>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/system.hpp"

namespace ae {

// A descriptor that is closed while it is watched makes every poll fail with EBADF, as on select:
// the kernel would otherwise report it at once, for ever.
template <PollSystem S>
class PollPoller {
 public:
  static constexpr const char* name = "poll";

  explicit PollPoller(S& system) : system_(&system) {}

  Result<> change(int fd, Mask before, Mask after) {
    if (before == Mask::none) append(fd);
    auto& entry = entries_[position(fd)];
    if (after == Mask::none) {
      // An entry with no events would still report a hang-up.
      position(entries_.back().fd) = position(fd);
      entry = entries_.back();
      entries_.pop_back();
    } else {
      entry.events = static_cast<short>(events_for(after));
    }
    return {};
  }

  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const auto count = system_->poll(entries_, whole_milliseconds(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    int left = *count;
    for (auto entry = entries_.begin(); left > 0 && entry != entries_.end(); ++entry) {
      if (entry->revents == 0) continue;
      const auto events = static_cast<Events>(entry->revents);
      if (has(events, Events::invalid)) return std::errc::bad_file_descriptor;
      batch.push_back({entry->fd, mask_for(events)});
      --left;
    }
    return {};
  }

 private:
  std::size_t& position(int fd) { return positions_[static_cast<std::size_t>(fd)]; }

  void append(int fd) {
    if (fd >= std::ssize(positions_)) positions_.resize(static_cast<std::size_t>(fd) + 1);
    position(fd) = entries_.size();
    entries_.emplace_back();
    entries_.back().fd = fd;
  }

  S* system_;
  std::vector<typename S::PollFd> entries_;  // dense, so that the kernel reads no gaps
  std::vector<std::size_t> positions_;       // in `entries_`, by descriptor
};

}  // namespace ae
