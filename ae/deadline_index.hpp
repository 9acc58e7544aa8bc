#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "ae/invariant.hpp"
#include "ae/time.hpp"

namespace ae {

// An array of deadlines that answers "which is the last one due before this position?" and "which
// is the earliest?" without being scanned.
//
// Above the array stands an 8-way tree, each node a lower bound on the deadlines beneath it.
// Postponing a deadline leaves every bound true, so it is a single store. The searches raise the
// bounds that misled them.
class DeadlineIndex {
 public:
  static constexpr Instant never = Instant::max();
  static constexpr Instant at_once = Instant::min();  // always due, but never the earliest

  [[nodiscard]] std::size_t capacity() const { return level_start_[1]; }
  Instant operator[](std::size_t position) const { return nodes_[position]; }

  void set(std::size_t position, Instant deadline) {
    const bool is_sooner = deadline < nodes_[position];
    nodes_[position] = deadline;
    if (is_sooner) lower_bounds(position, deadline);
  }

  // Unlike `set`, it does not wait for the old deadline to come from memory.
  void clear(std::size_t position) { nodes_[position] = never; }

  // Walks backwards, down into each node that may hold a due deadline and up from each finished
  // block.
  std::optional<std::size_t> last_due_before(std::size_t end, Instant now) {
    if (end == 0 || at(top_, 0) > now) return std::nullopt;
    std::size_t level = 0;
    std::size_t node = end;
    while (node > 0) {
      --node;
      if (at(level, node) <= now) {
        if (level == 0) return node;
        --level;
        node = (node + 1) * fan_out;  // just after its last child
        continue;
      }
      while (node % fan_out == 0 && level < top_) {
        ++level;
        node /= fan_out;
        tighten(level, node);
      }
    }
    return std::nullopt;
  }

  Instant earliest() { return earliest(top_, 0, never); }

  // Makes the rebuild to `capacity` one that cannot fail.
  void reserve(std::size_t capacity) { nodes_.reserve(capacity + capacity / 4 + 2 * fan_out); }

  // Moves a deadline, leaving the bounds wrong until the next rebuild.
  void move(std::size_t from, std::size_t to) { nodes_[to] = nodes_[from]; }

  // Keeps the first `size` deadlines and makes room for `capacity`, a multiple of 8.
  void rebuild(std::size_t size, std::size_t capacity) {
    level_start_[1] = capacity;
    for (top_ = 1; blocks(top_ - 1) > 1; ++top_) {
      const std::size_t whole_blocks = (blocks(top_ - 1) + fan_out - 1) / fan_out;
      level_start_[top_ + 1] = level_start_[top_] + whole_blocks * fan_out;
    }
    nodes_.resize(level_start_[top_] + 1);
    std::ranges::fill(std::span{nodes_}.subspan(size), Instant{never});
    for (std::size_t level = 1; level <= top_; ++level) {
      for (std::size_t node = 0; node < blocks(level - 1); ++node) tighten(level, node);
    }
  }

  void shrink_to_fit() { nodes_.shrink_to_fit(); }

  void check_invariants() const {
    for (std::size_t level = 0; level < top_; ++level) {
      for (std::size_t node = 0; node < blocks(level) * fan_out; ++node) {
        const Instant bound = nodes_[level_start_[level + 1] + node / fan_out];
        check_invariant(bound <= nodes_[level_start_[level] + node],
                        "no deadline is earlier than the bound above it");
      }
    }
  }

 private:
  static constexpr std::size_t fan_out = 8;
  static constexpr std::size_t most_levels = 16;

  // Block `n` of a level holds the children of node `n` of the level above.
  [[nodiscard]] std::size_t blocks(std::size_t level) const {
    return (level_start_[level + 1] - level_start_[level]) / fan_out;
  }

  Instant& at(std::size_t level, std::size_t node) { return nodes_[level_start_[level] + node]; }

  std::span<Instant, fan_out> children(std::size_t level, std::size_t node) {
    return std::span<Instant, fan_out>{&at(level - 1, node * fan_out), fan_out};
  }

  void lower_bounds(std::size_t node, Instant deadline) {
    for (std::size_t level = 1; level <= top_; ++level) {
      node /= fan_out;
      Instant& bound = at(level, node);
      if (bound <= deadline) break;
      bound = deadline;
    }
  }

  // In pairs, which compiles to neither branches nor one long chain of comparisons.
  static Instant lowest(std::span<const Instant, fan_out> block) {
    const auto lower = [](Instant a, Instant b) { return Instant{std::min(a, b)}; };
    return lower(lower(lower(block[0], block[1]), lower(block[2], block[3])),
                 lower(lower(block[4], block[5]), lower(block[6], block[7])));
  }

  void tighten(std::size_t level, std::size_t node) {
    at(level, node) = lowest(children(level, node));
  }

  // The earliest deadline beneath a node, or `best` if that is earlier.
  Instant earliest(std::size_t level, std::size_t node, Instant best) {
    const auto below = children(level, node);
    const Instant bound = lowest(below);
    at(level, node) = bound;
    if (level == 1 && bound != at_once) return std::min(best, bound);

    // Starting at the lowest bound usually rules out all the others.
    const auto first = static_cast<std::size_t>(std::ranges::find(below, bound) - below.begin());
    for (std::size_t step = 0; step < fan_out; ++step) {
      const std::size_t child = (first + step) % fan_out;
      if (below[child] >= best) continue;
      if (level > 1) {
        best = earliest(level - 1, node * fan_out + child, best);
      } else if (below[child] != at_once) {
        best = below[child];
      }
    }
    tighten(level, node);
    return best;
  }

  std::vector<Instant> nodes_;  // the deadlines, then each level of bounds up to a single root
  std::array<std::size_t, most_levels> level_start_{};
  std::size_t top_ = 0;
};

}  // namespace ae
