#include "resp/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace ae::resp {
namespace {

constexpr std::size_t smallest_block = 120;

// From here up, glibc maps fresh pages for every block, and their faults cost more than the copy.
constexpr std::size_t huge_block = std::size_t{32} << 20U;

// From the start of its first page, since realloc cannot move a mapping that has been split.
void ask_for_huge_pages(const char* block, std::size_t size) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const std::uintptr_t into_page = address % static_cast<std::uintptr_t>(getpagesize());
  madvise(reinterpret_cast<void*>(address - into_page), into_page + size, MADV_HUGEPAGE);
}

}  // namespace

bool Buffer::make_room(std::size_t count) noexcept {
  // Moving no more bytes than were removed keeps the cost per byte constant.
  if (begin_ > 0 && begin_ >= size()) {
    std::memcpy(block_, block_ + begin_, size());
    end_ -= std::exchange(begin_, 0);
    if (capacity_ - end_ >= count) return true;
  }
  const std::size_t wanted = std::max({end_ + count, capacity_ + capacity_ / 2, smallest_block});
  void* grown = std::realloc(block_, wanted);
  if (grown == nullptr) return false;
  block_ = static_cast<char*>(grown);
  capacity_ = wanted;
  if (wanted >= huge_block) ask_for_huge_pages(block_, wanted);
  return true;
}

}  // namespace ae::resp
