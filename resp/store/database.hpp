#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "resp/output.hpp"

namespace ae::resp {

using UnixTime = std::chrono::sys_time<std::chrono::milliseconds>;
using Expiry = std::optional<UnixTime>;

// An entry counts its bytes in 32 bits, with room to grow.
inline constexpr std::size_t largest_string = std::size_t{2} << 30U;

struct Key {
  std::string_view name;
  std::uint64_t hash;
};

// Without the seed, a client cannot choose names that collide.
Key hashed(std::string_view name, std::uint64_t seed);

// A key's place in the order in which a database is visited, however the database changes. The
// hash tables use bits at both ends of a hash, so this comes from the middle.
using Position = std::uint64_t;
inline constexpr unsigned position_bits = 32;
inline constexpr Position end_position = Position{1} << position_bits;
constexpr Position position_of(std::uint64_t hash) { return (hash >> 24U) % end_position; }

// A key and its value, whose bytes follow it in the same allocation.
class Entry {
 public:
  [[nodiscard]] std::string_view name() const { return {bytes(), name_size_}; }
  [[nodiscard]] std::string_view value() const { return {bytes() + name_size_, value_size_}; }
  [[nodiscard]] Expiry expiry() const { return expires_ ? Expiry{deadline_} : std::nullopt; }

  [[nodiscard]] bool can_be_shared() const { return sharers_ < most_sharers; }

  // The value as it is now, whatever becomes of the key or the database. While it is shared, by
  // however many, it counts once in `shared_bytes`.
  [[nodiscard]] SharedBytes share(std::size_t& shared_bytes) const;

 private:
  friend class Database;

  static constexpr std::size_t longest_gap = 63;
  static constexpr std::uint32_t most_sharers = (1U << 24U) - 1;

  void free_if_unused() const;
  [[nodiscard]] std::size_t block_size() const {
    return sizeof(Entry) + gap_ + name_size_ + value_capacity_;
  }
  [[nodiscard]] bool is_shared() const { return sharers_ > 0; }

  [[nodiscard]] const char* bytes() const { return reinterpret_cast<const char*>(this + 1) + gap_; }
  char* bytes() { return reinterpret_cast<char*>(this + 1) + gap_; }

  UnixTime deadline_;
  std::uint32_t name_size_ = 0;
  std::uint32_t value_size_ = 0;
  std::uint32_t value_capacity_ = 0;
  mutable std::uint32_t sharers_ : 24 = 0;  // unsent replies
  std::uint32_t gap_ : 6 = 0;  // before the name, in an allocation that once held a request
  bool is_stored_ : 1 = true;
  bool expires_ : 1 = false;
};

// Strings by name, and by deadline. It has no clock: what has expired is for the caller to say.
//
// A change invalidates that key's Entry. With no memory for a value, it throws and nothing changes.
// No call takes longer because the database is large.
class Database {
 public:
  Database();
  ~Database();

  [[nodiscard]] std::size_t size() const { return totals_.keys; }
  [[nodiscard]] std::size_t expiring() const { return totals_.deadlines; }
  [[nodiscard]] std::size_t string_bytes() const {
    return totals_.string_bytes;
  }  // names and values

  // Roughly what it has allocated, flushed keys included.
  [[nodiscard]] std::size_t memory() const { return totals_.memory() + flushed_memory_; }
  [[nodiscard]] bool has_flushed_keys() const { return flushed_memory_ > 0; }

  [[nodiscard]] const Entry* find(const Key& key) const;

  // The key that expires first, if that is before `time`.
  [[nodiscard]] std::optional<Key> first_to_expire_before(UnixTime time) const;

  // Starts loading into the cache what looking these keys up will touch.
  void prefetch(std::span<const Key> keys) const;

  // Visits at most a few thousand keys, in order from `from`, and stops sooner if `visit` returns
  // false. Returns the position of the first that it has not visited.
  Position visit_some(Position from, const std::function<bool(const Entry&)>& visit) const;

  void assign(const Key& key, std::string_view value, Expiry expiry);

  // The same with no deadline and no copy, for a buffer that begins with this key's multibulk SET
  // of a long value. The entry is built in that buffer's block, over the request's other words.
  const Entry& adopt(const Key& key, std::string_view value, Buffer& request);

  // The keys are gone at once. Unless they are few, it is `free_flushed_keys` that frees them.
  void flush() noexcept;
  void free_flushed_keys(std::size_t bytes) noexcept;

  // For keys that exist.
  void append(const Key& key, std::string_view suffix);
  void set_expiry(const Key& key, Expiry expiry);
  void erase(const Key& key) noexcept;

 private:
  struct Slot;
  struct Tables;
  struct Flushed;

  struct Totals {
    std::size_t keys = 0;
    std::size_t deadlines = 0;
    std::size_t string_bytes = 0;

    [[nodiscard]] std::size_t memory() const {
      constexpr std::size_t for_a_key = 72;  // its entry's header, its slot, and malloc's share
      constexpr std::size_t for_a_deadline = 24;
      return string_bytes + for_a_key * keys + for_a_deadline * deadlines;
    }
  };

  static void reallocate(const Slot& slot, std::size_t name_size, std::size_t value_capacity);
  static void unshare(const Slot& slot, std::size_t value_capacity, std::string_view value);
  static void fill(const Slot& slot, const Key& key, std::string_view value);
  const Entry& build_in(Buffer& request, const Key& key, std::string_view value) noexcept;
  const Slot& insert(Slot slot);
  void reschedule(const Slot& slot, Expiry expiry) noexcept;

  std::unique_ptr<Tables> tables_;  // null until there is a key, which most databases never have
  Totals totals_;
  std::vector<Flushed> flushed_;
  std::size_t flushed_memory_ = 0;
};

}  // namespace ae::resp
