#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "ae/invariant.hpp"

namespace ae {

// Counts up from 0 in each loop and is never reused.
enum class TimerId : std::int64_t {};

// An ascending array of ids that answers "where is this one?" without being searched.
//
// The newest ids are consecutive, so their positions are a subtraction. Those from before the
// latest gap go in a hash table, which changes only in a rebuild.
class TimerIds {
 public:
  using Position = std::uint32_t;
  static constexpr Position absent = std::numeric_limits<Position>::max();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] TimerId next() const { return static_cast<TimerId>(dropped_ + size_); }
  TimerId operator[](std::size_t position) const { return ids_[position]; }

  TimerId append() {
    const TimerId id = next();
    ids_[size_] = id;
    ++size_;
    return id;
  }

  [[nodiscard]] Position find(TimerId id) const {
    const std::uint64_t position = static_cast<std::uint64_t>(id) - dropped_;
    if (position >= hashed_ && position < size_) [[likely]] {
      return static_cast<Position>(position);
    }
    return hashed_ == 0 ? absent : table_[bucket_of(id)].position;
  }

  // The position of the first id that is not lower.
  [[nodiscard]] std::size_t lower_bound(TimerId id) const {
    const std::span ids{ids_.data(), size_};
    return static_cast<std::size_t>(std::ranges::lower_bound(ids, id) - ids.begin());
  }

  // Makes the rebuild to `capacity` one that cannot fail.
  void reserve(std::size_t capacity) {
    ids_.reserve(capacity);
    table_.reserve(capacity);
  }

  // Moves an id, leaving `find` wrong until the next rebuild.
  void move(std::size_t from, std::size_t to) { ids_[to] = ids_[from]; }

  // Keeps the first `size` ids and makes room for `capacity`, a power of two, at least twice as
  // many.
  void rebuild(std::size_t size, std::size_t capacity) {
    ids_.resize(capacity);
    dropped_ += size_ - size;
    size_ = size;
    hashed_ = size;
    while (hashed_ > 0 && ids_[hashed_ - 1] == static_cast<TimerId>(dropped_ + hashed_ - 1)) {
      --hashed_;
    }

    table_.assign(std::bit_ceil(2 * hashed_), {});
    hash_shift_ = std::countl_zero(std::uint64_t{table_.size() - 1});
    for (Position position = 0; position < hashed_; ++position) {
      table_[bucket_of(ids_[position])] = {ids_[position], position};
    }
  }

  void shrink_to_fit() {
    ids_.shrink_to_fit();
    table_.shrink_to_fit();
  }

  void check_invariants() const {
    for (std::size_t position = 0; position < size_; ++position) {
      const TimerId following = position + 1 < size_ ? ids_[position + 1] : next();
      check_invariant(ids_[position] < following, "timer ids ascend");
      check_invariant(find(ids_[position]) == position, "each timer id is found where it is");
    }
  }

 private:
  // With its own copy of the id, so that a search misses the cache only once.
  struct [[gnu::packed]] Bucket {
    TimerId id{};
    Position position = absent;
  };

  // The bucket that holds `id`, or else the empty one that would.
  [[nodiscard]] std::size_t bucket_of(TimerId id) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;  // spreads a run of ids evenly
    std::size_t bucket = (static_cast<std::uint64_t>(id) * golden_ratio) >> hash_shift_;
    while (table_[bucket].id != id && table_[bucket].position != absent) {
      bucket = (bucket + 1) & (table_.size() - 1);
    }
    return bucket;
  }

  std::vector<TimerId> ids_;
  std::vector<Bucket> table_;
  std::size_t size_ = 0;
  std::size_t hashed_ = 0;     // the positions below this one
  std::uint64_t dropped_ = 0;  // by all the rebuilds
  int hash_shift_ = 0;
};

}  // namespace ae
