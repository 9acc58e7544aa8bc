// The agent is linked with --wrap, so its own calls of malloc and free, and its C++ library's, go
// to the __wrap_ functions below. Everyone else's come to the plain ones.
#include "conformance/ae/agent/heap.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "conformance/ae/agent/arena.hpp"

namespace ae::conformance::heap {
namespace {

using properties::Fate;

constexpr std::size_t arena_bytes = std::size_t{1} << 29U;  // address space, mostly never touched
constexpr std::size_t largest_guarded = std::size_t{4} << 20U;  // filling more would be too slow
constexpr std::size_t usual_alignment = alignof(std::max_align_t);

// The allocator that the process would have had without the agent.
struct Allocator {
  decltype(&::malloc) allocate;
  decltype(&::calloc) allocate_zeroed;
  decltype(&::posix_memalign) allocate_aligned;
  decltype(&::realloc) reallocate;
  decltype(&::free) release;
  decltype(&::malloc_usable_size) size_of;
};

const Allocator& underlying() {
  static constinit Allocator found{};
  if (found.size_of != nullptr) return found;
  const auto find = []<class T>(T*& function, const char* name) {
    function = reinterpret_cast<T*>(dlsym(RTLD_NEXT, name));
  };
  // Before version 2.34, dlsym asks calloc for memory that it can do without.
  found.allocate_zeroed = [](std::size_t, std::size_t) noexcept -> void* { return nullptr; };
  found.size_of = [](void*) noexcept -> std::size_t { return 0; };
  find(found.allocate, "malloc");
  find(found.release, "free");
  find(found.allocate_zeroed, "calloc");
  find(found.allocate_aligned, "posix_memalign");
  find(found.reallocate, "realloc");
  find(found.size_of, "malloc_usable_size");
  return found;
}

// Another allocator has calls of its own, which could be handed our blocks.
bool is_the_c_librarys(const Allocator& allocator) {
  Dl_info theirs{};
  Dl_info libc{};
  dladdr(reinterpret_cast<void*>(allocator.allocate), &theirs);
  dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc);
  return theirs.dli_fbase == libc.dli_fbase;
}

class Heap {
 public:
  Heap(std::span<std::byte> space, void (*on_damage)(Fate))
      : arena_(space), on_damage_(on_damage) {}

  [[nodiscard]] bool is_wanted() const {
    return is_open && pthread_equal(owner, pthread_self()) != 0;
  }

  void* allocate(std::size_t size, std::size_t alignment, bool zeroed) {
    const std::scoped_lock lock{mutex_};
    void* block = nullptr;
    if (std::max(size, alignment) <= largest_guarded) {
      block = arena_.allocate(size, alignment);
      if (block == nullptr) on_damage_(Fate::hoarded);
      if (zeroed && block != nullptr) std::memset(block, 0, size);
    } else {
      if (zeroed) block = underlying().allocate_zeroed(1, size);
      if (!zeroed) errno = underlying().allocate_aligned(&block, alignment, size);
      if (block == nullptr) return nullptr;
      large_[block] = size;
    }
    live += static_cast<std::int64_t>(size);
    allocated += static_cast<std::int64_t>(size);
    return block;
  }

  // Nothing if the block is not the subject's.
  std::optional<std::size_t> size_of(void* block) {
    const std::scoped_lock lock{mutex_};
    if (!arena_.holds(block)) {
      const auto found = large_.find(block);
      return found == large_.end() ? std::nullopt : std::optional{found->second};
    }
    const auto size = arena_.size_of(block);
    if (!size) on_damage_(Fate::freed_wrongly);
    return size;
  }

  void release(void* block, std::size_t size) {
    const std::scoped_lock lock{mutex_};
    live -= static_cast<std::int64_t>(size);
    if (large_.erase(block) > 0) return underlying().release(block);
    if (const auto damage = arena_.release(block)) on_damage_(*damage);
  }

  Arena::Damage inspect() {
    const std::scoped_lock lock{mutex_};
    return arena_.inspect_and_recycle();
  }

  bool is_open = false;
  pthread_t owner{};
  std::int64_t live = 0;
  std::int64_t allocated = 0;

 private:
  std::mutex mutex_;  // a thread of the subject's may free what the main one allocated
  Arena arena_;
  std::map<void*, std::size_t> large_;
  void (*on_damage_)(Fate);
};

Heap* guarded = nullptr;  // never destroyed, since blocks are freed while the process exits

bool is_wanted() { return guarded != nullptr && guarded->is_wanted(); }

std::optional<std::size_t> guarded_size(void* block) {
  return guarded == nullptr || block == nullptr ? std::nullopt : guarded->size_of(block);
}

}  // namespace

void prepare(void (*on_damage)(Fate)) {
  if (!is_the_c_librarys(underlying())) return;
  void* const space = mmap(nullptr, arena_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (space == MAP_FAILED) return;
  guarded = new Heap{{static_cast<std::byte*>(space), arena_bytes}, on_damage};
}

void begin_scenario() {
  if (guarded == nullptr) return;
  guarded->owner = pthread_self();
  guarded->allocated = 0;
  guarded->is_open = true;
}

std::optional<Fate> end_scenario() {
  if (guarded == nullptr) return std::nullopt;
  guarded->is_open = false;
  return guarded->inspect();
}

std::int64_t live_bytes() { return guarded == nullptr ? 0 : guarded->live; }
std::int64_t bytes_allocated_in_scenario() { return guarded == nullptr ? 0 : guarded->allocated; }

}  // namespace ae::conformance::heap

using namespace ae::conformance::heap;

extern "C" {

void* __wrap_malloc(std::size_t size) { return underlying().allocate(size); }
void __wrap_free(void* block) { underlying().release(block); }
void* __wrap_realloc(void* block, std::size_t size) { return underlying().reallocate(block, size); }

#pragma GCC visibility push(default)

void* malloc(std::size_t size) noexcept {
  return is_wanted() ? guarded->allocate(size, usual_alignment, false)
                     : underlying().allocate(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (!is_wanted() || __builtin_mul_overflow(count, size, &bytes)) {
    return underlying().allocate_zeroed(count, size);
  }
  return guarded->allocate(bytes, usual_alignment, true);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  if (!is_wanted() || !std::has_single_bit(alignment)) {
    return underlying().allocate_aligned(block, alignment, size);
  }
  *block = guarded->allocate(size, std::max(alignment, usual_alignment), false);
  return *block == nullptr ? ENOMEM : 0;
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  void* block = nullptr;
  if (const int error = posix_memalign(&block, std::max(alignment, sizeof block), size))
    errno = error;
  return block;
}

void free(void* block) noexcept {
  const auto size = guarded_size(block);
  size ? guarded->release(block, *size) : underlying().release(block);
}

// It always moves the block, so that a pointer kept across it shows.
void* realloc(void* block, std::size_t size) noexcept {
  if (block == nullptr) return malloc(size);
  const auto old_size = guarded_size(block);
  if (!old_size) return underlying().reallocate(block, size);
  void* const moved = size == 0 ? nullptr : malloc(size);
  if (moved == nullptr && size != 0) return nullptr;
  if (moved != nullptr) std::memcpy(moved, block, std::min(size, *old_size));
  guarded->release(block, *old_size);
  return moved;
}

std::size_t malloc_usable_size(void* block) noexcept {
  const auto size = guarded_size(block);
  return size ? *size : underlying().size_of(block);
}

#pragma GCC visibility pop
}  // extern "C"
