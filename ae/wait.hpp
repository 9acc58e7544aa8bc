#pragma once

#include <algorithm>
#include <span>

#include "ae/flags.hpp"
#include "ae/result.hpp"
#include "ae/system.hpp"
#include "ae/time.hpp"

namespace ae {

// aeWait: blocks on one descriptor, with no loop. Returns what it is ready for, or none once the
// timeout has passed. An error or a hang-up counts as writable; a signal is EINTR.
template <PollSystem S>
Result<Mask> wait(S& system, int fd, Mask mask, Timeout timeout) {
  typename S::PollFd entry{};
  entry.fd = fd;
  entry.events = static_cast<short>(events_for(mask));
  if (timeout) timeout = std::max(*timeout, Duration::zero());

  for (;;) {
    const auto polled = system.poll(std::span{&entry, 1}, whole_milliseconds(timeout));
    if (!polled) return polled.error();
    if (*polled > 0 || timeout <= longest_wait) break;
    *timeout -= longest_wait;
  }
  const auto events = static_cast<Events>(entry.revents);
  return when(has(events, Events::in), Mask::readable) | (mask_for(events) & Mask::writable);
}

}  // namespace ae
