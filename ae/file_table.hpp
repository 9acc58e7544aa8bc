#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ae/callback.hpp"
#include "ae/descriptor_array.hpp"
#include "ae/flags.hpp"
#include "ae/invariant.hpp"
#include "ae/shared.hpp"

namespace ae {

// Called with the descriptor and everything that it was polled ready for.
using FileHandler = Handler<void(int fd, Mask ready)>;

// Polls are numbered from 1, so that readiness has an age.
using PollNumber = std::uint64_t;

// The registrations, by descriptor. It grows with the highest descriptor, not with the set size,
// and no slot ever moves, so no resize can pull one from under a batch (SET-5, SET-6).
//
// H is FileHandler, or a type with the same members. If it is made of Shared values, as libae's is,
// other threads may add and reduce while the loop dispatches. For their sake the mask is stored
// last: whoever sees it sees the rest of the slot.
//
// A replaced handler is destroyed last, because the destructors of its captures may call the loop.
template <class H = FileHandler>
class FileTable {
 public:
  struct Slot {
    Shared<Mask> mask;               // none, or at least one direction
    Shared<bool> shares_handler;     // the latest reader and the latest writer are one handler
    Shared<PollNumber> stale_up_to;  // readiness from this poll or an earlier one is void
    H reader;
    H writer;
    typename H::Identity removed;  // of the direction that is no longer watched
  };

  [[nodiscard]] bool empty() const { return occupied_.get() == 0; }

  // The number of slots that `check_invariants` visits.
  [[nodiscard]] std::size_t extent() const {
    return slots_.highest() < 0 ? 0 : static_cast<std::size_t>(slots_.highest()) + 1;
  }

  [[nodiscard]] Slot* find(int fd) { return slots_.find(fd); }

  [[nodiscard]] Mask mask(int fd) const {
    const Slot* slot = slots_.find(fd);
    return slot == nullptr ? Mask::none : slot->mask.get();
  }

  [[nodiscard]] int highest() const {
    int fd = slots_.highest();
    while (fd >= 0 && mask(fd) == Mask::none) --fd;
    return fd;
  }

  void add(int fd, Mask mask, const H& handler, PollNumber latest_poll) {
    Slot& slot = slots_.make(fd);
    const Mask before = slot.mask.get();
    // DISP-10: what has been polled so far belongs to whatever had this number before.
    if (before == Mask::none) slot.stale_up_to = latest_poll;

    H old_reader;
    H old_writer;
    if (has(mask, Mask::readable)) old_reader = std::exchange(slot.reader, handler);
    if (has(mask, Mask::writable)) old_writer = std::exchange(slot.writer, handler);
    // DISP-5 compares the handlers last registered, even if one has been deleted since.
    if (has(mask, Mask::both)) {
      slot.shares_handler =
          slot.reader && slot.writer ? slot.reader == slot.writer : handler.is(slot.removed);
    }
    set_mask(slot, before | mask);
  }

  // Leaves `remaining`, which is none or has a direction, of an occupied slot.
  void reduce(int fd, Mask remaining) {
    Slot& slot = slots_[fd];
    H old_reader;
    H old_writer;
    if (!has(remaining, Mask::readable)) old_reader = std::exchange(slot.reader, {});
    if (!has(remaining, Mask::writable)) old_writer = std::exchange(slot.writer, {});
    if (old_reader) slot.removed = old_reader.identity();
    if (old_writer) slot.removed = old_writer.identity();
    if (remaining == Mask::none) slot.removed = H{}.identity();
    set_mask(slot, remaining);
  }

  void clear() {
    occupied_ = 0;
    const DescriptorArray<Slot> released = std::move(slots_);
  }

  void check_invariants() const {
    int occupied = 0;
    for (int fd = slots_.highest(); fd >= 0; --fd) {
      const Slot* slot = slots_.find(fd);
      if (slot == nullptr) continue;
      const Mask mask = slot->mask.get();
      if (mask != Mask::none) ++occupied;
      check_invariant(mask == Mask::none || has(mask, Mask::both), "a mask has a direction");
      check_invariant(has(mask, Mask::readable) == static_cast<bool>(slot->reader) &&
                          has(mask, Mask::writable) == static_cast<bool>(slot->writer),
                      "a direction has a handler exactly when it is watched");
      if (slot->reader && slot->writer) {
        check_invariant(slot->shares_handler.get() == (slot->reader == slot->writer),
                        "a slot knows whether its directions share a handler");
      }
    }
    check_invariant(occupied == occupied_.get(), "the occupied slots are counted");
  }

 private:
  // The count follows the mask that was really replaced, so it stays right even if two threads
  // change one slot at once.
  void set_mask(Slot& slot, Mask after) {
    const Mask before = slot.mask.exchange(after);
    if (before == Mask::none && after != Mask::none) occupied_.add(1);
    if (before != Mask::none && after == Mask::none) occupied_.add(-1);
  }

  DescriptorArray<Slot> slots_;
  Shared<int> occupied_;
};

}  // namespace ae
