#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/shared.hpp"
#include "ae/system.hpp"

namespace ae {

// Edge triggering is outside SPEC.md: a handler that leaves data unread is not called again.
enum class Trigger : std::uint8_t { level, edge };

template <EpollSystem S, Trigger trigger = Trigger::level>
class EpollPoller {
 public:
  static constexpr const char* name = trigger == Trigger::level ? "epoll" : "epoll-edge";

  explicit EpollPoller(S& system)
      : system_(&system), epoll_(system, system.epoll_create().or_throw("epoll_create")) {}

  Result<> change(int fd, Mask before, Mask after) {
    EpollOp op = EpollOp::modify;
    if (before == Mask::none) op = EpollOp::add;
    if (after == Mask::none) op = EpollOp::remove;

    const Events events =
        events_for(after) | when(trigger == Trigger::edge, Events::edge_triggered);
    const Result<> changed =
        system_->epoll_ctl(epoll_.get(), op, fd, events, static_cast<std::uint64_t>(fd));
    if (changed) highest_.raise_to(fd);
    return changed;
  }

  [[gnu::always_inline]] Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const int milliseconds = whole_milliseconds(timeout);

    // Room for every descriptor, so that none can starve. It is made here, because `change` may be
    // called by another thread while the kernel is writing to the array.
    const std::size_t room = static_cast<std::size_t>(highest_.get()) + 1;
    if (events_.size() < room) events_.resize(room);

    const auto count = system_->epoll_wait(epoll_.get(), events_, milliseconds);
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();
    for (const auto& event : std::span{events_}.first(static_cast<std::size_t>(*count))) {
      batch.push_back({static_cast<int>(event.data.u64), mask_for(Events{event.events})});
    }
    return {};
  }

 private:
  S* system_;
  Descriptor<S> epoll_;
  std::vector<typename S::EpollEvent> events_;
  Shared<int> highest_ = 0;  // that has been watched. Never -1: epoll_wait refuses an empty array
};

}  // namespace ae
