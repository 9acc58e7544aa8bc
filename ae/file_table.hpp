#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ae/callback.hpp"
#include "ae/flags.hpp"

namespace ae {

// Called with the descriptor and everything that it was polled ready for.
using FileHandler = Handler<void(int fd, Mask ready)>;

// Polls are numbered from 1, so that readiness has an age.
using PollNumber = std::uint64_t;

// The registrations, by descriptor. It grows with the highest descriptor, not with the set size,
// and never shrinks, so no resize can pull a slot from under a batch.
//
// A replaced handler is destroyed last, because the destructors of its captures may call the loop.
class FileTable {
 public:
  struct Slot {
    Mask mask = Mask::none;       // none, or at least one direction
    bool shares_handler = false;  // the latest reader and the latest writer are one handler
    PollNumber stale_up_to = 0;   // readiness from this poll or an earlier one is void
    FileHandler reader;
    FileHandler writer;
    FileHandler::Identity removed;  // of the direction that is no longer watched
  };

  [[nodiscard]] bool empty() const { return occupied_ == 0; }

  [[nodiscard]] Mask mask(int fd) const {
    return static_cast<std::size_t>(fd) < slots_.size() ? slots_[index(fd)].mask : Mask::none;
  }

  [[nodiscard]] int highest() const {
    int fd = static_cast<int>(slots_.size()) - 1;
    while (fd >= 0 && mask(fd) == Mask::none) --fd;
    return fd;
  }

  // For a descriptor that has been registered at some time.
  Slot& operator[](int fd) { return slots_[index(fd)]; }

  void add(int fd, Mask mask, const FileHandler& handler, PollNumber latest_poll) {
    if (index(fd) >= slots_.size()) slots_.resize(index(fd) + 1);
    Slot& slot = slots_[index(fd)];
    if (slot.mask == Mask::none) {
      slot.stale_up_to = latest_poll;
      ++occupied_;
    }
    slot.mask |= mask;
    if (!has(mask, Mask::both)) return;

    FileHandler old_reader;
    FileHandler old_writer;
    if (has(mask, Mask::readable)) old_reader = std::exchange(slot.reader, handler);
    if (has(mask, Mask::writable)) old_writer = std::exchange(slot.writer, handler);
    slot.shares_handler =
        slot.reader && slot.writer ? slot.reader == slot.writer : handler.is(slot.removed);
  }

  // Leaves `remaining`, which is none or has a direction, of an occupied slot.
  void reduce(int fd, Mask remaining) {
    Slot& slot = slots_[index(fd)];
    if (remaining == Mask::none) {
      --occupied_;
      const Slot released = std::exchange(slot, {});
      return;
    }
    const Mask dropped = std::exchange(slot.mask, remaining) - remaining;
    if (!has(dropped, Mask::both)) return;
    const FileHandler released =
        std::exchange(has(dropped, Mask::readable) ? slot.reader : slot.writer, {});
    slot.removed = released.identity();
  }

  void clear() {
    occupied_ = 0;
    const std::vector<Slot> released = std::exchange(slots_, {});
  }

 private:
  static std::size_t index(int fd) { return static_cast<std::size_t>(fd); }

  std::vector<Slot> slots_;
  std::size_t occupied_ = 0;
};

}  // namespace ae
