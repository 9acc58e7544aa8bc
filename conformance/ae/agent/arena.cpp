#include "conformance/ae/agent/arena.hpp"

#include <algorithm>
#include <cstring>

namespace ae::conformance {
namespace {

using properties::Fate;

// As pointers both are invalid, and as masks or counts they are far from zero.
constexpr std::byte unowned{0xa5};
constexpr std::byte uninitialised{0x5a};

constexpr std::size_t gap = 64;
constexpr std::size_t margin = std::size_t{256} << 10U;  // below the first block and above the last
constexpr std::size_t most_held_back = std::size_t{16} << 20U;

}  // namespace

Arena::Arena(std::span<std::byte> space) : space_(space), patterned_(4 * margin) {
  fill(0, patterned_, unowned);
}

void Arena::fill(std::size_t begin, std::size_t end, std::byte pattern) {
  std::ranges::fill(space_.subspan(begin, end - begin), pattern);
}

bool Arena::is_untouched(std::size_t begin, std::size_t end) const {
  const std::byte* const bytes = &space_[begin];
  return begin == end || (*bytes == unowned && std::memcmp(bytes, bytes + 1, end - begin - 1) == 0);
}

std::size_t Arena::top() const { return blocks_.empty() ? margin : blocks_.back().end(); }

Arena::Block* Arena::reuse(std::size_t size, std::size_t alignment) {
  const auto found = spare_.lower_bound({size, 0});
  if (found == spare_.end() || found->first != size) return nullptr;
  Block& block = blocks_[found->second];
  // One that has been written to stays as it is, for the inspection to find.
  const bool is_fit = block.begin % alignment == 0 && !inspect(found->second);
  spare_.erase(found);
  return is_fit ? &block : nullptr;
}

void* Arena::allocate(std::size_t size, std::size_t alignment) {
  Block* block = reuse(size, alignment);
  if (block == nullptr) {
    const std::size_t begin = (top() + gap + alignment - 1) / alignment * alignment;
    const std::size_t needed = begin + size + margin;
    if (needed > space_.size()) return nullptr;
    if (needed > patterned_) fill(patterned_, needed, unowned);
    patterned_ = std::max(patterned_, needed);
    block = &blocks_.emplace_back(Block{begin, size});
  }
  block->is_live = true;
  recent_.push_back(static_cast<std::size_t>(block - blocks_.data()));
  fill(block->begin, block->end(), uninitialised);
  return &space_[block->begin];
}

std::optional<std::size_t> Arena::index_of(const void* address) const {
  const auto begin =
      static_cast<std::size_t>(static_cast<const std::byte*>(address) - space_.data());
  const auto found = std::ranges::lower_bound(blocks_, begin, {}, &Block::begin);
  if (found == blocks_.end() || found->begin != begin || !found->is_live) return std::nullopt;
  return static_cast<std::size_t>(found - blocks_.begin());
}

std::optional<std::size_t> Arena::size_of(const void* address) const {
  const auto index = index_of(address);
  return index ? std::optional{blocks_[*index].size} : std::nullopt;
}

Arena::Damage Arena::inspect(std::size_t index) const {
  const Block& block = blocks_[index];
  if (!block.is_live && !is_untouched(block.begin, block.end())) return Fate::wrote_to_freed_memory;
  const bool has_sound_gaps =
      is_untouched(block.begin - gap, block.begin) && is_untouched(block.end(), block.end() + gap);
  return has_sound_gaps ? Damage{} : Fate::wrote_out_of_bounds;
}

Arena::Damage Arena::release(void* address) {
  const auto index = index_of(address);
  if (!index) return Fate::freed_wrongly;
  Block& block = blocks_[*index];
  const Damage damage = inspect(*index);
  block.is_live = false;
  recent_.push_back(*index);
  fill(block.begin, block.end(), unowned);
  if (top() > most_held_back) spare_.emplace(block.size, *index);
  return damage;
}

Arena::Damage Arena::inspect_and_recycle() {
  std::ranges::sort(recent_);
  recent_.erase(std::unique(recent_.begin(), recent_.end()), recent_.end());
  for (const std::size_t index : recent_) {
    if (const Damage damage = inspect(index)) return damage;
    // A leak above a freed block must not send every later scenario to fresh pages.
    if (!blocks_[index].is_live) spare_.emplace(blocks_[index].size, index);
  }
  if (!is_untouched(top(), top() + margin / 16)) return Fate::wrote_out_of_bounds;
  for (; !blocks_.empty() && !blocks_.back().is_live; blocks_.pop_back()) {
    spare_.erase({blocks_.back().size, blocks_.size() - 1});
  }
  recent_.clear();
  return {};
}

}  // namespace ae::conformance
