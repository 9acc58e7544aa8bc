#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

namespace ae::resp {

// A queue of bytes. Unlike std::string it can be written in place, loses its front in constant
// time, and grows with realloc, which moves a large block's pages instead of copying them.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(block_); }

  [[nodiscard]] std::string_view view() const { return {block_ + begin_, size()}; }
  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // Where up to `count` bytes, at least one, may be written before `commit`. Null without memory.
  [[nodiscard]] char* room_for(std::size_t count) noexcept {
    return capacity_ - end_ >= count || make_room(count) ? block_ + end_ : nullptr;
  }
  void commit(const char* end) { end_ = static_cast<std::size_t>(end - block_); }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    char* room = room_for(bytes.size());
    if (room == nullptr) throw std::bad_alloc{};
    commit(std::copy(bytes.begin(), bytes.end(), room));
  }

  void remove_prefix(std::size_t count) {
    assert(count <= size());
    begin_ += count;
    if (empty()) clear();
  }
  void clear() { begin_ = end_ = 0; }

  // Gives up its block for another from malloc, or for none, and is then empty.
  [[nodiscard]] void* exchange_block(void* block, std::size_t capacity) {
    clear();
    capacity_ = capacity;
    return std::exchange(block_, static_cast<char*>(block));
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(capacity_, other.capacity_);
  }

  bool make_room(std::size_t count) noexcept;

  char* block_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace ae::resp
