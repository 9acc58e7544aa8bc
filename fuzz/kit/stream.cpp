#include "fuzz/kit/stream.hpp"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

// A sanitizer brings these. They are weak, so that one library serves programs with and without.
extern "C" {
[[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}

namespace ae::fuzz {
namespace {

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// Signed, because another allocator than the C library's leaves nothing to subtract from.
std::ptrdiff_t heap_beside(const Parsed& parsed) {
  return static_cast<std::ptrdiff_t>(heap_in_use()) - static_cast<std::ptrdiff_t>(parsed.memory());
}

// The memory in which pieces are handed over. They lie apart, and only the latest may be read. A
// block for each would show the same faults, but allocating them would take most of a run.
class Tray {
 public:
  void make_room(std::size_t longest_piece) {
    constexpr std::size_t spare = 65'536;  // so that a place is not taken again for a long time
    clear();
    if (block_.size() >= longest_piece + spare) return;
    block_ = std::vector<char>(2 * (longest_piece + spare));
    forbid(block_);
  }

  std::string_view put(std::string_view bytes) {
    if (next_ + bytes.size() + granule > block_.size()) next_ = 0;
    piece_ = {&block_[next_], bytes.size()};
    next_ += (bytes.size() / granule + 2) * granule;
    if (is_under_asan()) __asan_unpoison_memory_region(piece_.data(), piece_.size());
    std::copy_n(bytes.data(), bytes.size(), piece_.data());
    return {piece_.data(), piece_.size()};
  }

  void clear() { forbid(std::exchange(piece_, {})); }

 private:
  // ASan can forbid the end of such a unit, but not its start.
  static constexpr std::size_t granule = 8;

  static bool is_under_asan() { return __asan_poison_memory_region != nullptr; }

  // A parser that reads there is stopped by ASan, or else reads nonsense.
  static void forbid(std::span<char> bytes) {
    if (is_under_asan()) return __asan_poison_memory_region(bytes.data(), bytes.size());
    std::ranges::fill(bytes, '\xdd');
  }

  std::vector<char> block_;
  std::span<char> piece_;
  std::size_t next_ = 0;
};

Tray tray;

}  // namespace

Stream::Stream(std::string_view bytes, Delivery delivery, std::uint64_t seed, Parsed& parsed)
    : rest_(bytes),
      delivery_(delivery),
      size_in_bits_(static_cast<std::uint64_t>(std::bit_width(bytes.size()))),
      random_(seed),
      parsed_(&parsed) {
  tray.make_room(bytes.size());
  heap_at_start_ = heap_beside(parsed);
}

std::string_view Stream::next() {
  tray.clear();
  if (rest_.empty() || parsed_->failed()) {
    const std::ptrdiff_t growth = heap_beside(*parsed_) - heap_at_start_;
    memory_held_ = static_cast<std::size_t>(std::max<std::ptrdiff_t>(growth, 0));
    return {};
  }
  const std::string_view piece = rest_.substr(0, next_size());
  rest_.remove_prefix(piece.size());
  return tray.put(piece);
}

// Sizes of every magnitude are about equally likely, so even a long stream is few pieces.
std::size_t Stream::next_size() {
  if (delivery_ == Delivery::whole) return rest_.size();
  if (delivery_ == Delivery::a_byte_at_a_time) return 1;
  return 1 + random_.below(std::uint64_t{2} << random_.below(size_in_bits_));
}

}  // namespace ae::fuzz
