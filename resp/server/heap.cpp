#include "resp/server/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace ae::resp {
namespace {

constexpr std::size_t smallest_claim = std::size_t{128} << 10U;
constexpr std::size_t most_claims = 512;

// Each part that goes back to the allocator gets a header, whose page then stays in memory.
constexpr std::size_t smallest_release = std::size_t{1} << 20U;

// Under a limit on memory, this is all that clients have until the first release.
constexpr std::size_t left_for_clients = smallest_release;

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void drop_whole_pages(std::span<char> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t skipped = (page - address_of(bytes.data()) % page) % page;
  if (bytes.size() <= skipped) return;
  madvise(bytes.data() + skipped, (bytes.size() - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace

Heap::Heap() {
  constexpr int never = -1;
  constexpr int largest_threshold = 32 << 20;  // which glibc would otherwise rise to by itself
  mallopt(M_TRIM_THRESHOLD, never);
  mallopt(M_MMAP_THRESHOLD, largest_threshold);
  mallopt(M_ARENA_MAX, 1);  // a thread that only closes a file needs no 64 MiB of its own
  claimed_.reserve(most_claims);
}

Heap::~Heap() {
  for (const std::span<char> block : claimed_) std::free(block.data());
}

// A request too large for the thread's cache does both.
void Heap::settle() {
  constexpr std::size_t large_request = 4096;
  void* volatile block = std::malloc(large_request);
  std::free(block);
}

void Heap::start_returning(std::size_t bytes) {
  heap_end_ = address_of(sbrk(0));
  left_to_claim_ = next_claim_ = bytes;
}

// malloc_trim has no way to stop early. But the pages of a block that we hold are ours to drop.
void Heap::claim_a_block() {
  void* volatile spared = std::malloc(left_for_clients);
  auto* block = spared == nullptr ? nullptr : static_cast<char*>(std::malloc(next_claim_));
  std::free(spared);
  if (block != nullptr && address_of(block) + next_claim_ <= heap_end_) {
    claimed_.emplace_back(block, next_claim_);
    left_to_claim_ -= next_claim_;
    next_claim_ = claimed_.size() < most_claims ? std::min(next_claim_, left_to_claim_) : 0;
  } else {
    std::free(block);  // it is new memory, so no free block is that large
    next_claim_ /= 2;
  }
}

bool Heap::return_some(std::size_t bytes) {
  if (next_claim_ >= smallest_claim) {
    claim_a_block();
    return true;
  }
  if (claimed_.empty()) return false;
  std::span<char>& block = claimed_.back();
  dropped_ = std::min(dropped_ + bytes, block.size());
  drop_whole_pages(block.last(dropped_));
  const std::size_t kept = block.size() - dropped_;
  if (kept > 0 && dropped_ < smallest_release) return true;
  dropped_ = 0;
  if (kept == 0) {
    std::free(block.data());
    claimed_.pop_back();
  } else if (void* shrunk = std::realloc(block.data(), kept)) {
    block = {static_cast<char*>(shrunk), kept};
  }
  return !claimed_.empty();
}

}  // namespace ae::resp
