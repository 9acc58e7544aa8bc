#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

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

// A key and its value, whose bytes follow it in the same allocation.
class Entry {
 public:
  [[nodiscard]] std::string_view name() const { return {bytes(), name_size_}; }
  [[nodiscard]] std::string_view value() const { return {bytes() + name_size_, value_size_}; }
  [[nodiscard]] Expiry expiry() const { return expires_ ? Expiry{deadline_} : std::nullopt; }

  // The value as it is now, whatever becomes of the key or the database.
  [[nodiscard]] SharedBytes share() const;

 private:
  friend class Database;

  static void release(const void* entry);
  [[nodiscard]] bool is_shared() const { return owners_ > 1; }

  [[nodiscard]] const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
  char* bytes() { return reinterpret_cast<char*>(this + 1); }

  UnixTime deadline_;
  std::uint32_t name_size_ = 0;
  std::uint32_t value_size_ = 0;
  std::uint32_t value_capacity_ = 0;
  mutable std::uint32_t owners_ : 31 = 1;  // the database, and each unsent reply
  bool expires_ : 1 = false;
};

// Strings by name, and by deadline. It has no clock: what has expired is for the caller to say.
//
// A change invalidates that key's Entry. With no memory for a value, it throws and nothing changes.
class Database {
 public:
  Database();
  ~Database();

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t expiring() const;
  [[nodiscard]] const Entry* find(const Key& key) const;

  // The key that expires first, if that is before `time`.
  [[nodiscard]] std::optional<Key> first_to_expire_before(UnixTime time) const;

  // Starts loading into the cache what looking these keys up will touch.
  void prefetch(std::span<const Key> keys) const;

  void assign(const Key& key, std::string_view value, Expiry expiry);
  void clear() noexcept;

  // For keys that exist.
  void append(const Key& key, std::string_view suffix);
  void set_expiry(const Key& key, Expiry expiry);
  void erase(const Key& key) noexcept;

 private:
  struct Slot;
  struct Tables;

  static void reallocate(const Slot& slot, std::size_t name_size, std::size_t value_capacity);
  static void unshare(const Slot& slot, std::size_t value_capacity, std::string_view value);
  static void fill(const Slot& slot, const Key& key, std::string_view value);
  const Slot& insert(Slot slot) noexcept;
  void reschedule(const Slot& slot, Expiry expiry) noexcept;

  std::unique_ptr<Tables> tables_;
};

}  // namespace ae::resp
