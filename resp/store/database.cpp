#include "resp/store/database.hpp"

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <new>
#include <utility>

#include "resp/store/sharded_set.hpp"

namespace ae::resp {
namespace {

[[gnu::always_inline]] inline void prefetch_entry(const Entry* entry) {
  constexpr std::size_t cache_line = 64;
  __builtin_prefetch(entry);
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(entry) + cache_line));
}

// A lookup that asks for the entry's memory and does not wait for it.
struct Prefetch {
  std::uint64_t hash;
};

}  // namespace

// It finds its entry by hash, not by address, so entries may move and ties fall the same way in
// every run.
struct Deadline {
  UnixTime time;
  std::uint64_t hash;

  auto operator<=>(const Deadline&) const = default;
};

Key hashed(std::string_view name, std::uint64_t seed) {
  return {name, XXH3_64bits_withSeed(name.data(), name.size(), seed)};
}

SharedBytes Entry::share(std::size_t& shared_bytes) const {
  if (sharers_++ == 0) shared_bytes += value_size_;
  const auto give_back = [&shared_bytes](const Entry* entry) {
    if (--entry->sharers_ == 0) shared_bytes -= entry->value_size_;
    entry->free_if_unused();
  };
  return {value(), {this, give_back}};
}

void Entry::free_if_unused() const {
  if (!is_stored_ && !is_shared()) std::free(const_cast<Entry*>(this));
}

// With the hash at hand, the table grows without touching an entry.
struct Database::Slot {
  struct Release {
    void operator()(Entry* owned) const {
      owned->is_stored_ = false;
      owned->free_if_unused();
    }
  };

  std::uint64_t hash;
  mutable std::unique_ptr<Entry, Release> entry;
};

// Abseil's containers do not survive a failed allocation, so whatever may grow them is noexcept.
struct Database::Tables {
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(const auto& sought) const { return sought.hash; }
  };

  struct Matches {
    using is_transparent = void;
    bool operator()(const Slot& slot, const Slot& other) const { return slot.entry == other.entry; }
    bool operator()(const Slot& slot, const Key& key) const {
      return slot.hash == key.hash && slot.entry->name() == key.name;
    }
    bool operator()(const Slot& slot, Deadline deadline) const {
      return slot.hash == deadline.hash && slot.entry->expiry() == deadline.time;
    }
    bool operator()(const Slot& slot, Prefetch sought) const {
      if (slot.hash != sought.hash) return false;
      prefetch_entry(slot.entry.get());
      return true;
    }
  };

  using Set = absl::flat_hash_set<Slot, Hash, Matches>;

  // Null if there is none.
  const Slot* find(const auto& sought) {
    const Set& set = slots.set_for(sought.hash);
    const auto slot = set.find(sought);
    return slot == set.end() ? nullptr : &*slot;
  }

  // The same, but with no search if the keys come in the order in which they were prefetched.
  const Slot* find_next(const Key& key) {
    if (awaited.empty() || !Matches{}(*awaited.front(), key)) return find(key);
    return std::exchange(awaited, awaited.subspan(1)).front();
  }

  ShardedSet<Set> slots;
  absl::btree_multiset<Deadline> deadlines;
  std::array<const Slot*, 64> prefetched{};
  std::span<const Slot*> awaited;  // of those. Whatever may move or remove a slot empties it
};

// Tables that are being taken apart, from the last shard to the first.
struct Database::Flushed {
  // Frees this many keys, and as many deadlines. The keys of a shard come in no fixed order, so it
  // takes each to be of the average size, and then every run frees them at the same pace.
  void free_some(std::size_t keys) {
    auto& deadlines = tables->deadlines;
    const auto count = static_cast<std::ptrdiff_t>(std::min(keys, deadlines.size()));
    deadlines.erase(deadlines.begin(), std::next(deadlines.begin(), count));
    for (auto& shards = tables->slots.shards(); !shards.empty(); shards.pop_back(), next.reset()) {
      const Tables::Set& set = shards.back().set;
      if (!next) next = set.begin();
      for (; *next != set.end(); ++*next) {
        if (keys-- == 0) return;
        (*next)->entry.reset();
      }
    }
  }

  std::unique_ptr<Tables> tables;
  std::size_t keys_left;
  std::size_t bytes_a_key;
  std::optional<Tables::Set::const_iterator> next{};
};

Database::Database() = default;
Database::~Database() = default;

const Entry* Database::find(const Key& key) const {
  const Slot* slot = tables_ ? tables_->find_next(key) : nullptr;
  return slot == nullptr ? nullptr : slot->entry.get();
}

std::optional<Key> Database::first_to_expire_before(UnixTime time) const {
  if (expiring() == 0) return std::nullopt;
  const Deadline first = *tables_->deadlines.begin();
  if (first.time >= time) return std::nullopt;
  const Slot& slot = *tables_->find(first);
  return Key{slot.entry->name(), slot.hash};
}

// A lookup misses the cache twice, on the slot and then on the entry. Each pass overlaps one kind.
// Unless it is flattened, GCC takes the first pass for calls without effect, and removes it.
[[gnu::flatten]] void Database::prefetch(std::span<const Key> keys) const {
  if (!tables_) return;
  auto& prefetched = tables_->prefetched;
  keys = keys.first(std::min(keys.size(), prefetched.size()));
  for (const Key& key : keys) tables_->slots.set_for(key.hash).prefetch(key);
  std::size_t found = 0;
  for (const Key& key : keys) {
    if (const Slot* slot = tables_->find(Prefetch{key.hash})) prefetched[found++] = slot;
  }
  tables_->awaited = std::span{prefetched}.first(found);
}

Position Database::visit_some(Position from, const std::function<bool(const Entry&)>& visit) const {
  constexpr std::size_t ahead = 8;
  if (size() == 0) return end_position;
  const Tables::Set& set = tables_->slots.shard_at(from).set;
  std::vector<std::pair<Position, const Entry*>> left;
  left.reserve(set.size());
  for (const Slot& slot : set) {
    const Position position = position_of(slot.hash);
    if (position >= from) left.emplace_back(position, slot.entry.get());
  }
  std::ranges::sort(left, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : a.second->name() < b.second->name();
  });
  bool goes_on = true;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (!goes_on && left[i].first > left[i - 1].first) return left[i].first;
    if (i + ahead < left.size()) prefetch_entry(left[i + ahead].second);
    goes_on = visit(*left[i].second);
  }
  return tables_->slots.end_of_shard_at(from);
}

void Database::assign(const Key& key, std::string_view value, Expiry expiry) {
  if (!tables_) tables_ = std::make_unique<Tables>();
  const Slot* slot = tables_->find_next(key);
  if (slot != nullptr) {
    const std::size_t old_size = slot->entry->value_size_;
    fill(*slot, key, value);
    totals_.string_bytes -= old_size;
  } else {
    Slot created{key.hash, nullptr};
    fill(created, key, value);
    slot = &insert(std::move(created));
    ++totals_.keys;
    totals_.string_bytes += key.name.size();
  }
  totals_.string_bytes += value.size();
  reschedule(*slot, expiry);
}

const Entry& Database::adopt(const Key& key, std::string_view value, Buffer& request) {
  if (find(key) == nullptr) assign(key, {}, std::nullopt);
  return build_in(request, key, value);
}

// Its one allocation only shrinks a block.
const Entry& Database::build_in(Buffer& request, const Key& key, std::string_view value) noexcept {
  const Slot& slot = *tables_->find(key);
  reschedule(slot, std::nullopt);
  totals_.string_bytes += value.size() - slot.entry->value_size_;

  // The old entry's block takes the next request, so that overwriting a key allocates nothing.
  const auto value_at = static_cast<std::size_t>(value.data() - request.view().data());
  const std::size_t capacity = request.capacity() - value_at;
  if (slot.entry->is_shared()) slot.entry.reset();
  const std::size_t old_size = slot.entry ? slot.entry->block_size() : 0;
  auto* block = static_cast<char*>(request.exchange_block(slot.entry.release(), old_size));

  std::memmove(block + value_at - key.name.size(), key.name.data(), key.name.size());
  slot.entry.reset(::new (block) Entry);
  Entry& entry = *slot.entry;
  entry.gap_ = (value_at - key.name.size() - sizeof(Entry)) & Entry::longest_gap;
  entry.name_size_ = static_cast<std::uint32_t>(key.name.size());
  entry.value_size_ = static_cast<std::uint32_t>(value.size());
  entry.value_capacity_ = static_cast<std::uint32_t>(std::min(capacity, largest_string));
  if (capacity > value.size() + value.size() / 8) {
    constexpr std::size_t crlf = 2;  // so that the same request fits it again
    reallocate(slot, key.name.size(), value.size() + crlf);
  }
  return *slot.entry;
}

void Database::append(const Key& key, std::string_view suffix) {
  const Slot& slot = *tables_->find(key);
  const std::size_t size = slot.entry->value_size_ + suffix.size();
  if (slot.entry->is_shared()) {
    unshare(slot, size + size / 2, slot.entry->value());
  } else if (size > slot.entry->value_capacity_) {
    reallocate(slot, key.name.size(), size + size / 2);
  }
  Entry& entry = *slot.entry;
  suffix.copy(entry.bytes() + entry.name_size_ + entry.value_size_, suffix.size());
  entry.value_size_ = static_cast<std::uint32_t>(size);
  totals_.string_bytes += suffix.size();
}

void Database::set_expiry(const Key& key, Expiry expiry) {
  reschedule(*tables_->find(key), expiry);
}

void Database::erase(const Key& key) noexcept {
  tables_->awaited = {};
  Tables::Set& set = tables_->slots.set_for(key.hash);
  const auto slot = set.find(key);
  reschedule(*slot, std::nullopt);
  --totals_.keys;
  totals_.string_bytes -= std::size_t{slot->entry->name_size_} + slot->entry->value_size_;
  set.erase(slot);
  if (set.size() < set.capacity() / 8) set.rehash(0);
}

// Some keys are freed first, so that there is memory to keep track of the rest.
void Database::flush() noexcept {
  constexpr std::size_t keys_at_once = 32;
  if (size() == 0) return;
  Flushed old{std::move(tables_), size() - std::min(size(), keys_at_once),
              totals_.memory() / size()};
  old.free_some(keys_at_once);
  totals_ = {};
  flushed_memory_ += old.keys_left * old.bytes_a_key;
  if (old.keys_left > 0) flushed_.push_back(std::move(old));
}

void Database::free_flushed_keys(std::size_t bytes) noexcept {
  while (!flushed_.empty() && bytes > 0) {
    Flushed& old = flushed_.back();
    const std::size_t keys = std::min((bytes - 1) / old.bytes_a_key + 1, old.keys_left);
    old.free_some(keys);
    old.keys_left -= keys;
    flushed_memory_ -= keys * old.bytes_a_key;
    bytes -= std::min(bytes, keys * old.bytes_a_key);
    if (old.keys_left == 0) flushed_.pop_back();
  }
}

void Database::reallocate(const Slot& slot, std::size_t name_size, std::size_t value_capacity) {
  const std::size_t gap = slot.entry ? slot.entry->gap_ : 0;
  void* block = std::realloc(slot.entry.get(), sizeof(Entry) + gap + name_size + value_capacity);
  if (block == nullptr) throw std::bad_alloc{};
  const bool existed = slot.entry.release() != nullptr;
  slot.entry.reset(existed ? static_cast<Entry*>(block) : ::new (block) Entry);
  slot.entry->name_size_ = static_cast<std::uint32_t>(name_size);
  slot.entry->value_capacity_ = static_cast<std::uint32_t>(value_capacity);
}

// Leaves the entry to the replies that share it, and gives the key a new one that holds `value`.
void Database::unshare(const Slot& slot, std::size_t value_capacity, std::string_view value) {
  const Entry& old = *slot.entry;
  Slot fresh{slot.hash, nullptr};
  reallocate(fresh, old.name_size_, value_capacity);
  Entry& entry = *fresh.entry;
  old.name().copy(entry.bytes(), old.name_size_);
  value.copy(entry.bytes() + old.name_size_, value.size());
  entry.value_size_ = static_cast<std::uint32_t>(value.size());
  entry.deadline_ = old.deadline_;
  entry.expires_ = old.expires_;
  slot.entry = std::move(fresh.entry);
}

// The allocation is kept if the value fits it and does not leave most of it unused.
void Database::fill(const Slot& slot, const Key& key, std::string_view value) {
  constexpr std::size_t slack = 16;
  if (slot.entry && slot.entry->is_shared()) return unshare(slot, value.size(), value);
  if (!slot.entry || value.size() > slot.entry->value_capacity_ ||
      2 * value.size() + slack < slot.entry->value_capacity_) {
    reallocate(slot, key.name.size(), value.size());
    key.name.copy(slot.entry->bytes(), key.name.size());
  }
  value.copy(slot.entry->bytes() + key.name.size(), value.size());
  slot.entry->value_size_ = static_cast<std::uint32_t>(value.size());
}

const Database::Slot& Database::insert(Slot slot) {
  tables_->awaited = {};
  const auto move_out = [](const Slot& old) { return Slot{old.hash, std::move(old.entry)}; };
  Tables::Set& set = tables_->slots.set_with_room_for(slot.hash, move_out);
  return *[&]() noexcept { return set.insert(std::move(slot)).first; }();
}

void Database::reschedule(const Slot& slot, Expiry expiry) noexcept {
  Entry& entry = *slot.entry;
  if (entry.expiry() == expiry) return;
  auto& deadlines = tables_->deadlines;
  if (entry.expires_) deadlines.erase(deadlines.find({entry.deadline_, slot.hash}));
  if (expiry) deadlines.insert({*expiry, slot.hash});
  totals_.deadlines = deadlines.size();
  entry.expires_ = expiry.has_value();
  entry.deadline_ = expiry.value_or(UnixTime{});
}

}  // namespace ae::resp
