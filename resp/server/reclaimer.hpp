#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "resp/server/heap.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

// Frees the keys of flushed databases and then returns unused memory to the system, a slice in each
// iteration. A slice grows with that iteration's work, so that clients cannot outrun it.
class Reclaimer {
 public:
  Reclaimer(Store& store, bool manages_heap) : store_(store) {
    if (manages_heap) heap_.emplace();
  }

  // True if there is more to do.
  bool reclaim_some() {
    constexpr std::size_t slice_of_pages = std::size_t{128} << 10U;
    constexpr std::size_t for_a_command = 256;

    const std::size_t used = store_.memory();
    const std::size_t commands = store_.status.commands - commands_before_;
    const std::size_t to_keep_up =
        2 * (used - std::min(used, used_before_)) + for_a_command * commands;
    const bool has_more = store_.free_flushed_keys(slice_of_keys(used) + to_keep_up) ||
                          (heap_ && heap_->return_some(slice_of_pages + to_keep_up));
    if (heap_) Heap::settle();
    peak_ = std::max(peak_, used);
    used_before_ = has_more ? store_.memory() : used;
    commands_before_ = store_.status.commands;
    return is_busy_ = has_more;
  }

  // Counts memory that was used and freed before the first slice.
  void note_peak(std::size_t bytes) { peak_ = std::max(peak_, bytes); }

  // For a timer. It waits until the use of memory has stopped falling, since keys lie all over the
  // heap, and little of it is free in one piece until nearly all of them have gone.
  void look_for_unused_memory() {
    constexpr std::size_t worth_returning = std::size_t{4} << 20U;
    const std::size_t used = store_.memory();
    const bool is_falling = used + worth_returning / 4 < std::exchange(used_at_last_look_, used);
    if (!heap_ || is_busy_ || is_falling || peak_ < used + used / 4 + worth_returning) return;
    heap_->start_returning(2 * (std::exchange(peak_, used) - used));
  }

 private:
  // The last keys lie between large free blocks, and glibc files each block that they join by
  // walking a list of all the sizes near its own. In a large heap, that is hundreds of cache
  // misses.
  [[nodiscard]] std::size_t slice_of_keys(std::size_t used) const {
    constexpr std::size_t usual = std::size_t{8} << 10U;
    const bool is_sparse = used < peak_ / 64;
    return is_sparse ? usual / 16 : usual;
  }

  Store& store_;
  std::optional<Heap> heap_;
  std::size_t peak_ = 0;  // since memory was last returned
  std::size_t used_before_ = 0;
  std::size_t used_at_last_look_ = 0;
  std::uint64_t commands_before_ = 0;
  bool is_busy_ = false;
};

}  // namespace ae::resp
