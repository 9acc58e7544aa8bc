#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ae/concepts.hpp"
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
    const EpollOp op = before == Mask::none  ? EpollOp::add
                       : after == Mask::none ? EpollOp::remove
                                             : EpollOp::modify;
    if (op == EpollOp::add && watched_ == events_.size()) events_.resize(2 * watched_);
    if (op == EpollOp::remove) --watched_;  // a refusal means that it was closed first

    const Events events =
        events_for(after) | when(trigger == Trigger::edge, Events::edge_triggered);
    const Result<> changed =
        system_->epoll_ctl(epoll_.get(), op, fd, events, static_cast<std::uint64_t>(fd));
    if (op == EpollOp::add && changed) ++watched_;
    return changed;
  }

  [[gnu::always_inline]] Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const auto count = system_->epoll_wait(epoll_.get(), events_, whole_milliseconds(timeout));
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
  // Room for every watched descriptor, so that none can starve. epoll_wait refuses an empty array.
  std::vector<typename S::EpollEvent> events_ = std::vector<typename S::EpollEvent>(1);
  std::size_t watched_ = 0;
};

}  // namespace ae
