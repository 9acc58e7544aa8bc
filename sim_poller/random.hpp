#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace ae::sim {

// SplitMix64. The standard distributions and std::shuffle differ between libraries, and a seed has
// to mean the same everywhere.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t z = state_ += stride;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
    return z ^ (z >> 31U);
  }

  constexpr void skip(std::uint64_t count) { state_ += count * stride; }

  // From 0 to bound - 1.
  constexpr std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  template <class T>
  constexpr void shuffle(std::span<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  static constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;

  std::uint64_t state_;
};

}  // namespace ae::sim
