#pragma once

#include <concepts>
#include <vector>

#include "ae/flags.hpp"
#include "ae/result.hpp"
#include "ae/time.hpp"

namespace ae {

// One entry of a batch: a descriptor and the directions in which it is ready.
struct Ready {
  int fd;
  Mask mask;
};

// The loop's view of the kernel (SPEC.md, "The poller"). A poller knows nothing of timers.
//
// change(fd, before, after)  Moves the interest in `fd` between two subsets of Mask::both. They
//                            may be equal, but are not both empty. On failure, or if it throws,
//                            the interest is still `before`.
// poll(timeout, batch)       Waits once, at least as long as `timeout` (up to `longest_wait`)
//                            unless something is ready, and appends one entry for each ready
//                            descriptor. A signal is a success with no entries.
//
// The pollers that libae can be built on also let another thread call `change` during a `poll`.
template <class P>
concept Poller = requires(P poller, int fd, Mask mask, Timeout timeout, std::vector<Ready>& batch) {
  { P::name } -> std::convertible_to<const char*>;
  { poller.change(fd, mask, mask) } -> std::same_as<Result<>>;
  { poller.poll(timeout, batch) } -> std::same_as<Result<>>;
};

// The loop's view of time (SPEC.md, "The clock"). A steady clock never reads lower than before.
template <class C>
concept Clock = requires(C clock) {
  { C::is_steady } -> std::convertible_to<bool>;
  { clock.now() } -> std::same_as<Instant>;
};

}  // namespace ae
