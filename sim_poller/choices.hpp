#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "sim_poller/random.hpp"

namespace ae::sim {

// Where a search's decisions come from: a seed, or a fuzzer's bytes. Once the bytes run out,
// every choice is the first.
class Choices {
 public:
  explicit Choices(std::uint64_t seed) : random_(seed) {}
  explicit Choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool are_seeded() const { return random_.has_value(); }

  // From 0 to bound - 1.
  std::uint64_t below(std::uint64_t bound) {
    if (random_) return random_->below(bound);
    std::uint64_t value = 0;
    for (std::uint64_t range = bound - 1; range > 0 && !bytes_.empty(); range >>= 8U) {
      value = value << 8U | bytes_.front();
      bytes_ = bytes_.subspan(1);
    }
    return value % bound;
  }

  int between(int lowest, int highest) {
    return lowest + static_cast<int>(below(static_cast<std::uint64_t>(highest - lowest) + 1));
  }

  bool one_in(std::uint64_t odds) { return below(odds) == odds - 1; }

  template <class T>
  T among(std::initializer_list<T> options) {
    return std::data(options)[below(options.size())];
  }

 private:
  std::optional<Random> random_;
  std::span<const std::uint8_t> bytes_;
};

}  // namespace ae::sim
