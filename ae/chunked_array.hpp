#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

namespace ae {

// An array that grows by small chunks. Fresh pages are the dearest part of a burst of timers. A
// vector touches twice as many, by copying itself at each doubling, and an allocator hands its
// large blocks back to the kernel, where it keeps small ones for the next burst.
template <class T>
class ChunkedArray {
 public:
  [[nodiscard]] std::size_t size() const { return chunks_.size() * chunk_size; }

  T& operator[](std::size_t i) { return (*chunks_[i / chunk_size])[i % chunk_size]; }
  const T& operator[](std::size_t i) const { return (*chunks_[i / chunk_size])[i % chunk_size]; }

  // Appends value-initialised elements, until there are at least `count`.
  void grow_to(std::size_t count) {
    while (size() < count) chunks_.push_back(std::make_unique<Chunk>());
  }

  // Frees the chunks that lie wholly beyond the first `count` elements.
  void shrink_to(std::size_t count) {
    while (size() >= count + chunk_size) chunks_.pop_back();
    chunks_.shrink_to_fit();
  }

 private:
  static constexpr std::size_t chunk_size = 32;
  using Chunk = std::array<T, chunk_size>;

  std::vector<std::unique_ptr<Chunk>> chunks_;
};

}  // namespace ae
