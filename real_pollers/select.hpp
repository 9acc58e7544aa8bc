#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <vector>

#include "ae/concepts.hpp"
#include "ae/shared.hpp"
#include "ae/system.hpp"

namespace ae {

// Refuses a descriptor from FD_SETSIZE (1024) up with ERANGE, as the loop does one past its set
// size. A descriptor that is closed while it is watched makes every poll fail with EBADF.
template <SelectSystem S>
class SelectPoller {
 public:
  static constexpr const char* name = "select";

  explicit SelectPoller(S& system) : system_(&system) {}

  Result<> change(int fd, Mask /*before*/, Mask after) {
    const auto bit = static_cast<std::size_t>(fd);
    if (bit >= reading_.size()) return std::errc::result_out_of_range;
    reading_[bit] = has(after, Mask::readable);
    writing_[bit] = has(after, Mask::writable);
    std::size_t end = std::max(end_.get(), bit + 1);
    while (end > 0 && !reading_[end - 1] && !writing_[end - 1]) --end;
    end_ = end;
    return {};
  }

  Result<> poll(Timeout timeout, std::vector<Ready>& batch) {
    const std::size_t end = end_.get();
    FdSet readable = reading_;
    FdSet writable = writing_;
    const auto count = system_->select(static_cast<int>(end), readable, writable, clamped(timeout));
    if (count.error() == std::errc::interrupted) return {};
    if (!count) return count.error();

    constexpr std::size_t word_bits = std::numeric_limits<FdWords::value_type>::digits;
    const FdWords ready = words_of(readable | writable);
    for (std::size_t first = 0; first < end; first += word_bits) {
      // Each step clears the lowest bit that is set.
      for (auto word = ready[first / word_bits]; word != 0; word &= word - 1) {
        const std::size_t bit = first + static_cast<std::size_t>(std::countr_zero(word));
        batch.push_back({static_cast<int>(bit), when(readable[bit], Mask::readable) |
                                                    when(writable[bit], Mask::writable)});
      }
    }
    return {};
  }

 private:
  S* system_;
  FdSet reading_;
  FdSet writing_;
  Shared<std::size_t> end_;  // one past the highest descriptor that is watched
};

}  // namespace ae
