#include "resp/store/database.hpp"

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace ae::resp {
namespace {

constexpr std::size_t cache_line = 64;

// It finds its entry by hash, not by address, so entries may move and ties fall the same way in
// every run.
struct Deadline {
  UnixTime time;
  std::uint64_t hash;

  auto operator<=>(const Deadline&) const = default;
};

// A lookup that asks for the entry's memory and does not wait for it.
struct Prefetch {
  std::uint64_t hash;
};

}  // namespace

Key hashed(std::string_view name, std::uint64_t seed) {
  return {name, XXH3_64bits_withSeed(name.data(), name.size(), seed)};
}

SharedBytes Entry::share() const {
  ++owners_;
  return {value(), {this, release}};
}

void Entry::release(const void* entry) {
  if (--static_cast<const Entry*>(entry)->owners_ == 0) std::free(const_cast<void*>(entry));
}

// With the hash at hand, the table grows without touching an entry.
struct Database::Slot {
  struct Release {
    void operator()(const Entry* owned) const { Entry::release(owned); }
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
    bool operator()(const Slot& slot, Prefetch /*sought*/) const {
      const auto start = reinterpret_cast<std::uintptr_t>(slot.entry.get());
      __builtin_prefetch(slot.entry.get());
      __builtin_prefetch(reinterpret_cast<const void*>(start + cache_line));
      return true;
    }
  };

  absl::flat_hash_set<Slot, Hash, Matches> slots;
  absl::btree_multiset<Deadline> deadlines;
};

Database::Database() : tables_(std::make_unique<Tables>()) {}
Database::~Database() = default;

std::size_t Database::size() const { return tables_->slots.size(); }
std::size_t Database::expiring() const { return tables_->deadlines.size(); }

const Entry* Database::find(const Key& key) const {
  const auto slot = tables_->slots.find(key);
  return slot == tables_->slots.end() ? nullptr : slot->entry.get();
}

std::optional<Key> Database::first_to_expire_before(UnixTime time) const {
  const auto& [slots, deadlines] = *tables_;
  if (deadlines.empty() || deadlines.begin()->time >= time) return std::nullopt;
  const Slot& slot = *slots.find(*deadlines.begin());
  return Key{slot.entry->name(), slot.hash};
}

// A lookup misses the cache twice, on the slot and then on the entry. Each pass overlaps one kind.
// Unless it is flattened, GCC takes the first pass for calls without effect, and removes it.
[[gnu::flatten]] void Database::prefetch(std::span<const Key> keys) const {
  for (const Key& key : keys) tables_->slots.prefetch(key);
  for (const Key& key : keys) static_cast<void>(tables_->slots.find(Prefetch{key.hash}));
}

void Database::assign(const Key& key, std::string_view value, Expiry expiry) {
  if (const auto slot = tables_->slots.find(key); slot != tables_->slots.end()) {
    fill(*slot, key, value);
    reschedule(*slot, expiry);
  } else {
    Slot created{key.hash, nullptr};
    fill(created, key, value);
    reschedule(insert(std::move(created)), expiry);
  }
}

void Database::append(const Key& key, std::string_view suffix) {
  const Slot& slot = *tables_->slots.find(key);
  const std::size_t size = slot.entry->value_size_ + suffix.size();
  if (slot.entry->is_shared()) {
    unshare(slot, size + size / 2, slot.entry->value());
  } else if (size > slot.entry->value_capacity_) {
    reallocate(slot, key.name.size(), size + size / 2);
  }
  Entry& entry = *slot.entry;
  suffix.copy(entry.bytes() + entry.name_size_ + entry.value_size_, suffix.size());
  entry.value_size_ = static_cast<std::uint32_t>(size);
}

void Database::set_expiry(const Key& key, Expiry expiry) {
  reschedule(*tables_->slots.find(key), expiry);
}

void Database::erase(const Key& key) noexcept {
  constexpr std::size_t small_table = 128;
  auto& slots = tables_->slots;
  const auto slot = slots.find(key);
  reschedule(*slot, std::nullopt);
  slots.erase(slot);
  if (slots.capacity() > small_table && slots.size() < slots.capacity() / 8) slots.rehash(0);
}

void Database::clear() noexcept {
  tables_->slots.clear();
  tables_->deadlines.clear();
}

void Database::reallocate(const Slot& slot, std::size_t name_size, std::size_t value_capacity) {
  void* block = std::realloc(slot.entry.get(), sizeof(Entry) + name_size + value_capacity);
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

const Database::Slot& Database::insert(Slot slot) noexcept {
  return *tables_->slots.insert(std::move(slot)).first;
}

void Database::reschedule(const Slot& slot, Expiry expiry) noexcept {
  Entry& entry = *slot.entry;
  if (entry.expiry() == expiry) return;
  auto& deadlines = tables_->deadlines;
  if (entry.expires_) deadlines.erase(deadlines.find({entry.deadline_, slot.hash}));
  if (expiry) deadlines.insert({*expiry, slot.hash});
  entry.expires_ = expiry.has_value();
  entry.deadline_ = expiry.value_or(UnixTime{});
}

}  // namespace ae::resp
