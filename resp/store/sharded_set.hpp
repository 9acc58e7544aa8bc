#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

#include "resp/buffer.hpp"
#include "resp/store/database.hpp"

namespace ae::resp {

// A hash set that never rehashes more than a few thousand elements at once. Each shard is a `Set`
// that holds one range of positions, and a full shard is split in two (extendible hashing).
template <class Set>
class ShardedSet {
 public:
  struct Shard {
    Set set;
    unsigned depth = 0;  // its positions agree in this many leading bits
  };

  Shard& shard_at(Position position) { return shards_[directory_[index_of(position)]]; }
  Set& set_for(std::uint64_t hash) { return shard_at(position_of(hash)).set; }

  // Where the shard after that one begins.
  Position end_of_shard_at(Position position) {
    return (position | ((end_position >> shard_at(position).depth) - 1)) + 1;
  }

  // The set to which an element with this hash is to be added. With no memory for a split it
  // throws, and nothing changes. `move_out` takes an element from a set that is about to go.
  Set& set_with_room_for(std::uint64_t hash, auto move_out) {
    const Position position = position_of(hash);
    if (const Shard& shard = shard_at(position);
        shard.set.size() >= full_shard && shard.depth < deepest) {
      prepare_to_split(shard.depth);
      split(position, move_out);
    }
    return shard_at(position).set;
  }

  // For taking the whole apart, after which it can only be destroyed.
  std::vector<Shard>& shards() { return shards_; }

 private:
  // A little under seven eighths of 4,096, where Abseil would grow the table.
  static constexpr std::size_t full_shard = 3'500;
  static constexpr unsigned deepest = 20;

  [[nodiscard]] std::size_t index_of(Position position) const {
    return position >> (position_bits - depth_);
  }

  void prepare_to_split(unsigned depth) {
    if (shards_.size() == shards_.capacity()) shards_.reserve(2 * shards_.size());
    if (depth == depth_) {
      std::vector<std::uint32_t> doubled(2 * directory_.size());
      for (std::size_t i = 0; i < doubled.size(); ++i) doubled[i] = directory_[i / 2];
      directory_ = std::move(doubled);
      ++depth_;
    }
    // Abseil's containers do not survive a failed allocation, so it is tried here first.
    constexpr std::size_t both_halves = 3 * full_shard * sizeof(typename Set::value_type);
    if (Buffer trial; trial.room_for(both_halves) == nullptr) throw std::bad_alloc{};
  }

  void split(Position position, auto move_out) noexcept {
    const unsigned depth = shard_at(position).depth + 1;
    const Position end = end_of_shard_at(position);
    const Position middle = end - (end_position >> depth);
    Shard lower{{}, depth};
    Shard upper{{}, depth};
    lower.set.reserve(full_shard);
    upper.set.reserve(full_shard);
    for (const auto& element : shard_at(position).set) {
      (position_of(element.hash) < middle ? lower : upper).set.insert(move_out(element));
    }
    shard_at(position) = std::move(lower);
    std::fill(directory_.data() + index_of(middle), directory_.data() + index_of(end),
              static_cast<std::uint32_t>(shards_.size()));
    shards_.push_back(std::move(upper));
  }

  std::vector<Shard> shards_ = std::vector<Shard>(1);
  std::vector<std::uint32_t> directory_{0};  // the shard for each value of the leading bits
  unsigned depth_ = 0;
};

}  // namespace ae::resp
