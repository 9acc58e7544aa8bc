#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <limits>
#include <utility>

#include "ae/shared.hpp"

namespace ae {

// A T for each descriptor. It grows by blocks, each twice as large as the one before, so that no
// element ever moves. As with ae's fixed arrays, a reference outlives any callback, and a thread
// can use one descriptor's element while another thread makes a new one.
template <class T>
class DescriptorArray {
 public:
  DescriptorArray() = default;
  DescriptorArray(DescriptorArray&& other) noexcept { swap(other); }
  DescriptorArray& operator=(DescriptorArray other) noexcept {
    swap(other);
    return *this;
  }
  ~DescriptorArray() {
    for (const Shared<T*>& block : blocks_) delete[] block.get();
  }

  // The highest descriptor that `make` has been given, or -1.
  [[nodiscard]] int highest() const { return highest_.get(); }

  // For a descriptor that is not negative. A new element is value-initialised.
  T& make(int fd) {
    const std::size_t block = place_of(fd).block;
    if (blocks_[block].get() == nullptr) {
      T* const elements = new T[first_block_size << block]();
      const bool is_first = blocks_[block].replace(nullptr, elements);
      if (!is_first) delete[] elements;
    }
    highest_.raise_to(fd);
    return (*this)[fd];
  }

  // Null if neither this descriptor nor a neighbour has been made.
  [[nodiscard]] T* find(int fd) const {
    if (fd < 0) return nullptr;
    const auto [block, offset] = place_of(fd);
    T* const elements = blocks_[block].get();
    return elements == nullptr ? nullptr : elements + offset;
  }

  // For a descriptor that has been made.
  T& operator[](int fd) const {
    const auto [block, offset] = place_of(fd);
    return blocks_[block].get()[offset];
  }

 private:
  static constexpr std::size_t first_block_size = 16;

  struct Place {
    std::size_t block;
    std::size_t offset;
  };

  // Counted from `first_block_size` instead of 0, each block begins at its own size.
  static constexpr Place place_of(int fd) {
    const std::size_t count = static_cast<std::size_t>(fd) + first_block_size;
    const auto block = static_cast<std::size_t>(std::bit_width(count / first_block_size)) - 1;
    return {block, count - (first_block_size << block)};
  }

  void swap(DescriptorArray& other) noexcept {
    std::swap(blocks_, other.blocks_);
    std::swap(highest_, other.highest_);
  }

  std::array<Shared<T*>, std::numeric_limits<int>::digits> blocks_;
  Shared<int> highest_ = -1;
};

}  // namespace ae
