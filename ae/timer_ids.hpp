#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "ae/invariant.hpp"

namespace ae {

// Counts up from 0 in each loop and is never reused.
enum class TimerId : std::int64_t {};

// An ascending array of ids that answers "where is this one?" without being searched.
//
// The newest ids are consecutive, so their positions are a subtraction. Those from before the
// latest gap go in a hash table, which changes only in a rebuild. With no gap, nothing is stored.
class TimerIds {
 public:
  using Position = std::uint32_t;
  static constexpr Position absent = std::numeric_limits<Position>::max();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] TimerId next() const { return consecutive(size_); }

  // From `size()` on, they are the ids that are yet to be given out.
  TimerId operator[](std::size_t position) const {
    return position < hashed_ ? ids_[position] : consecutive(position);
  }

  TimerId append() {
    if (hashed_ > 0) ids_.push_back(next());
    return consecutive(size_++);
  }

  [[nodiscard]] Position find(TimerId id) const {
    const std::uint64_t if_new = number_of(id) - dropped_;
    if (hashed_ == 0) return if_new < size_ ? static_cast<Position>(if_new) : absent;

    // Live timers are a mixture of old and new, so a branch between the two would be mispredicted.
    // But the wrong answer is never the higher, taking `if_new` as signed.
    const std::int64_t if_old = table_[number_of(id) & mask_];
    const auto guess =
        static_cast<std::size_t>(std::max(static_cast<std::int64_t>(if_new), if_old));
    if (guess < size_ && ids_[guess] == id) [[likely]] {
      return static_cast<Position>(guess);
    }
    return static_cast<Position>(table_[bucket_of(id)]);
  }

  // The position of the first id that is not lower, for one that is no higher than `next()`.
  [[nodiscard]] std::size_t lower_bound(TimerId id) const {
    if (id >= consecutive(hashed_)) return number_of(id) - dropped_;
    return static_cast<std::size_t>(std::ranges::lower_bound(ids_, id) - ids_.begin());
  }

  // Makes room for `capacity` ids, and a rebuild that keeps at most half as many cannot fail.
  void reserve(std::size_t capacity) {
    ids_.reserve(capacity);
    table_.reserve(buckets_for(capacity / 2));
  }

  // Each id that a rebuild is to keep is first moved, in order. That leaves `find` wrong.
  void move(std::size_t from, std::size_t to) {
    if (to == ids_.size()) ids_.emplace_back();
    ids_[to] = (*this)[from];
  }

  // Keeps the `size` ids that were moved.
  void rebuild(std::size_t size) {
    dropped_ += size_ - size;
    size_ = size;
    hashed_ = size;
    while (hashed_ > 0 && ids_[hashed_ - 1] == consecutive(hashed_ - 1)) --hashed_;
    ids_.resize(hashed_ > 0 ? size : 0);

    table_.assign(buckets_for(hashed_), vacant);
    mask_ = table_.size() - 1;
    for (std::size_t position = 0; position < hashed_; ++position) {
      table_[bucket_of(ids_[position])] = static_cast<Bucket>(position);
    }
  }

  void shrink_to_fit() {
    ids_.shrink_to_fit();
    table_.shrink_to_fit();
  }

  void check_invariants() const {
    for (std::size_t position = 0; position < size_; ++position) {
      check_invariant((*this)[position] < (*this)[position + 1], "timer ids ascend");
      check_invariant(find((*this)[position]) == position, "each timer id is found where it is");
    }
  }

 private:
  using Bucket = std::int32_t;  // a position
  static constexpr auto vacant = static_cast<Bucket>(absent);

  static std::uint64_t number_of(TimerId id) { return static_cast<std::uint64_t>(id); }

  // So many that nearly every id is in the first bucket that it tries. But half as many for a few
  // ids, whose table is never given back and so counts against what an idle loop may hold.
  static std::size_t buckets_for(std::size_t count) {
    constexpr std::size_t few = 2048;
    return std::bit_ceil((count <= few ? 4 : 8) * count);
  }

  [[nodiscard]] TimerId consecutive(std::size_t position) const {
    return static_cast<TimerId>(dropped_ + position);
  }

  // The bucket that holds `id`, or else the vacant one that would. Neighbouring ids try
  // neighbouring buckets first, which suits the cache. Then each goes on by a step of its own, so
  // that two runs of ids that overlap do not pile up.
  [[nodiscard]] std::size_t bucket_of(TimerId id) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t odd_step = ((number_of(id) * golden_ratio) >> 32U) | 1U;
    std::size_t bucket = number_of(id) & mask_;
    while (table_[bucket] != vacant && ids_[static_cast<Position>(table_[bucket])] != id) {
      bucket = (bucket + odd_step) & mask_;
    }
    return bucket;
  }

  std::vector<TimerId> ids_;  // all of them, or none if none is hashed
  std::vector<Bucket> table_;
  std::size_t size_ = 0;
  std::size_t hashed_ = 0;     // the positions below this one
  std::uint64_t dropped_ = 0;  // by all the rebuilds
  std::size_t mask_ = 0;       // picks an id's first bucket
};

}  // namespace ae
