#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "ae/time.hpp"

namespace ae {

// An array of deadlines that answers "which is the last one due before this position?" and "which
// is the earliest?" without being scanned.
//
// Above the array stands a 16-way tree, each node a lower bound on the deadlines beneath it.
// Postponing a deadline leaves every bound true, so it is a single store. The searches raise the
// bounds that misled them.
class DeadlineIndex {
 public:
  static constexpr Instant never = Instant::max();
  static constexpr Instant at_once = Instant::min();  // always due, but never the earliest

  [[nodiscard]] std::size_t capacity() const { return level_start_[1]; }
  Instant operator[](std::size_t position) const { return nodes_[position]; }

  void set(std::size_t position, Instant deadline) {
    const bool postponed = deadline >= nodes_[position];
    nodes_[position] = deadline;
    if (postponed) return;
    for (std::size_t level = 1; level <= top_; ++level) {
      position /= fan_out;
      Instant& bound = nodes_[level_start_[level] + position];
      if (bound <= deadline) break;
      bound = deadline;
    }
  }

  std::optional<std::size_t> last_due_before(std::size_t end, Instant now) {
    if (end == 0) return std::nullopt;
    if (nodes_[end - 1] <= now) return end - 1;  // timers that expire together are neighbours
    return last_due(top_, 0, end - 1, now);
  }

  Instant earliest() { return earliest(top_, 0, never); }

  // Makes the rebuild to `capacity` one that cannot fail.
  void reserve(std::size_t capacity) { nodes_.reserve(capacity + capacity / 8 + fan_out); }

  // Moves a deadline, leaving the bounds wrong until the next rebuild.
  void move(std::size_t from, std::size_t to) { nodes_[to] = nodes_[from]; }

  // Keeps the first `size` deadlines and makes room for `capacity`, a multiple of 16.
  void rebuild(std::size_t size, std::size_t capacity) {
    nodes_.resize(size);
    level_start_[1] = capacity;
    for (top_ = 0; width(top_) > fan_out; ++top_) {
      const std::size_t blocks = (width(top_) / fan_out + fan_out - 1) / fan_out;
      level_start_[top_ + 2] = level_start_[top_ + 1] + blocks * fan_out;
    }
    nodes_.resize(level_start_[top_ + 1], never);
    for (std::size_t level = 1; level <= top_; ++level) {
      for (std::size_t node = 0; node < width(level - 1) / fan_out; ++node) tighten(level, node);
    }
  }

  void shrink_to_fit() { nodes_.shrink_to_fit(); }

 private:
  static constexpr std::size_t fan_out_bits = 4;
  static constexpr std::size_t fan_out = std::size_t{1} << fan_out_bits;

  [[nodiscard]] std::size_t width(std::size_t level) const {
    return level_start_[level + 1] - level_start_[level];
  }

  // Block `n` of a level holds the children of node `n` of the level above.
  std::span<Instant, fan_out> block(std::size_t level, std::size_t n) {
    return std::span<Instant, fan_out>{&nodes_[level_start_[level] + n * fan_out], fan_out};
  }

  void tighten(std::size_t level, std::size_t node) {
    nodes_[level_start_[level] + node] = std::ranges::min(block(level - 1, node));
  }

  std::optional<std::size_t> last_due(std::size_t level, std::size_t n, std::size_t last,
                                      Instant now) {
    const auto bounds = block(level, n);
    const std::size_t first = n * fan_out;
    const std::size_t in_range = (last >> (level * fan_out_bits)) - first + 1;
    for (std::size_t i = std::min(in_range, fan_out); i-- > 0;) {
      if (bounds[i] > now) continue;
      if (level == 0) return first + i;
      if (const auto found = last_due(level - 1, first + i, last, now)) return found;
      tighten(level, first + i);
    }
    return std::nullopt;
  }

  Instant earliest(std::size_t level, std::size_t n, Instant best) {
    const auto bounds = block(level, n);
    if (level == 0) {
      for (const Instant deadline : bounds) {
        if (deadline != at_once) best = std::min(best, deadline);
      }
      return best;
    }
    // Starting at the lowest bound usually rules out all the others.
    const auto lowest = static_cast<std::size_t>(std::ranges::min_element(bounds) - bounds.begin());
    for (std::size_t step = 0; step < fan_out; ++step) {
      const std::size_t i = (lowest + step) % fan_out;
      if (bounds[i] >= best) continue;
      best = earliest(level - 1, n * fan_out + i, best);
      tighten(level, n * fan_out + i);
    }
    return best;
  }

  std::vector<Instant> nodes_;  // the deadlines, then each level of bounds
  std::array<std::size_t, 64 / fan_out_bits + 1> level_start_{};
  std::size_t top_ = 0;
};

}  // namespace ae
