#pragma once

#include <map>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/system.hpp"

// A poller that always reports the lowest descriptor first. It is written over a System, so the
// same code serves ae::RealSystem in production and ae::sim::Kernel in its tests.
template <ae::PollSystem System>
class OrderedPoller {
 public:
  static constexpr const char* name = "ordered";

  explicit OrderedPoller(System& system) : system_(&system) {}

  ae::Result<> change(int fd, ae::Mask /*before*/, ae::Mask after) {
    if (after == ae::Mask::none) {
      interests_.erase(fd);
    } else {
      interests_[fd] = after;
    }
    return {};
  }

  ae::Result<> poll(ae::Timeout timeout, std::vector<ae::Ready>& batch) {
    std::vector<typename System::PollFd> entries;
    for (const auto& [fd, interest] : interests_) {
      entries.push_back({fd, static_cast<short>(ae::events_for(interest)), 0});
    }
    const auto count = system_->poll(entries, ae::whole_milliseconds(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();
    for (const auto& entry : entries) {
      const ae::Mask ready = ae::mask_for(static_cast<ae::Events>(entry.revents));
      if (ready != ae::Mask::none) batch.push_back({entry.fd, ready});
    }
    return {};
  }

 private:
  System* system_;
  std::map<int, ae::Mask> interests_;
};
