#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "properties/scenario/trace.hpp"

namespace ae::conformance {

// Hands out blocks with gaps between them, and holds freed ones back until the scenario ends. All
// that is not in a live block holds a pattern, so a stray read gets nonsense and a stray write
// shows.
class Arena {
 public:
  using Damage = std::optional<properties::Fate>;

  explicit Arena(std::span<std::byte> space);

  [[nodiscard]] bool holds(const void* address) const {
    return address >= space_.data() && address < space_.data() + space_.size();
  }

  // Null once the space is used up.
  void* allocate(std::size_t size, std::size_t alignment);
  // Nothing unless a live block begins there.
  [[nodiscard]] std::optional<std::size_t> size_of(const void* address) const;
  Damage release(void* address);

  // Looks for damage since the last time, and takes back all above the highest live block.
  Damage inspect_and_recycle();

 private:
  struct Block {
    [[nodiscard]] std::size_t end() const { return begin + size; }

    std::size_t begin;
    std::size_t size;
    bool is_live = true;
  };

  [[nodiscard]] std::size_t top() const;
  [[nodiscard]] std::optional<std::size_t> index_of(const void* address) const;
  [[nodiscard]] bool is_untouched(std::size_t begin, std::size_t end) const;
  [[nodiscard]] Damage inspect(std::size_t index) const;
  Block* reuse(std::size_t size, std::size_t alignment);
  void fill(std::size_t begin, std::size_t end, std::byte pattern);

  std::span<std::byte> space_;
  std::size_t patterned_ = 0;        // from here on it has never been touched
  std::vector<Block> blocks_;        // by address
  std::vector<std::size_t> recent_;  // those allocated or freed in this scenario
  // By size and index: those freed in earlier scenarios, or in this one when too many are held
  // back.
  std::set<std::pair<std::size_t, std::size_t>> spare_;
};

}  // namespace ae::conformance
