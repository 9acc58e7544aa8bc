#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "ae/clocks.hpp"
#include "ae/concepts.hpp"
#include "ae/event_loop.hpp"
#include "sim_poller/kernel.hpp"

namespace ae::sim {

// Asks the simulated kernel directly, with no system call's shape in between: the Poller contract
// at its plainest. Its waits are exact to the microsecond.
class SimPoller {
 public:
  static constexpr const char* name = "sim";

  explicit SimPoller(Kernel& kernel) : kernel_(&kernel) {
    kernel.admit(Call::create_poller).or_throw("creating a SimPoller");
  }

  Result<> change(int fd, Mask /*before*/, Mask after) {
    if (after == Mask::none) {
      interests_.erase(fd);
      return {};
    }
    if (!kernel_->is_open(fd)) return std::errc::bad_file_descriptor;
    if (const auto admitted = kernel_->admit(Call::change_interest); !admitted) return admitted;
    interests_[fd] = after;
    return {};
  }

  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const std::size_t begin = batch.size();
    const auto collect = [&]() -> Result<Kernel::Collected> {
      for (const auto& [fd, interest] : interests_) {
        const Events wanted = events_for(interest) | Events::error | Events::hang_up;
        const Mask ready = mask_for(kernel_->readiness(fd) & wanted);
        if (ready != Mask::none) batch.push_back({fd, ready});
      }
      return Kernel::Collected{static_cast<int>(batch.size() - begin)};
    };
    if (timeout) timeout = std::min<Duration>(*timeout, longest_wait);
    const auto count = kernel_->wait(timeout, std::cref(collect));
    kernel_->random().shuffle(std::span{batch}.subspan(begin));
    return count.error() == std::errc::interrupted ? std::errc{} : count.error();
  }

 private:
  Kernel* kernel_;
  std::map<int, Mask> interests_;
};

// ae::sim::Loop loop{kernel, 1024};
using Loop = EventLoop<SimPoller, MonotonicClock<Kernel>>;

}  // namespace ae::sim
