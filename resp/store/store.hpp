#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "resp/request_reader.hpp"
#include "resp/store/database.hpp"
#include "resp/store/journal.hpp"

namespace ae::resp {

struct ClientLimits {
  RequestLimits input{};
  std::size_t output_bytes = std::size_t{1} << 30U;  // client-output-buffer-limit
  std::size_t pause_above = std::size_t{16} << 20U;  // with more output unsent, requests wait

  // A longer value is sent without a copy. While the copy fits the cache, that saves nothing.
  std::size_t share_above = std::size_t{1} << 20U;
};

// What INFO and CONFIG GET report.
struct Status {
  std::map<std::string, std::string> settings;
  std::string_view poller;
  std::uint16_t port = 0;
  UnixTime started;
  std::size_t clients = 0;
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t commands = 0;
  std::uint64_t expired = 0;
};

// All that commands share between connections. It does no I/O and reads no clock.
class Store {
 public:
  static constexpr std::size_t database_count = 16;

  explicit Store(std::uint64_t hash_seed) : hash_seed_(hash_seed) {}

  [[nodiscard]] Key key(std::string_view name) const { return hashed(name, hash_seed_); }

  // Null if the key is missing or has expired.
  const Entry* find(DatabaseIndex database, const Key& key) {
    const Entry* entry = databases[database].find(key);
    if (entry == nullptr || !entry->expiry() || *entry->expiry() >= now || replaying) return entry;
    expire(database, key);
    return nullptr;
  }

  // Removes up to `most` expired keys. True if more may be waiting.
  bool expire_some(std::size_t most) {
    for (DatabaseIndex database = 0; database < database_count; ++database) {
      while (const auto key = databases[database].first_to_expire_before(now)) {
        if (most-- == 0) return true;
        expire(database, *key);
      }
    }
    return false;
  }

  std::array<Database, database_count> databases;
  Journal journal;
  Status status;
  ClientLimits limits;
  UnixTime now;

  // Nothing expires during a replay: a later command in the file may have found the key alive.
  // Each expiry that did happen is in the file, as a DEL.
  bool replaying = false;

  // Rises before a change is journalled, so that one cut short by an exception can be noticed.
  std::uint64_t changes = 0;

 private:
  void expire(DatabaseIndex database, const Key& key) {
    ++changes;
    ++status.expired;
    journal.record(database, words("DEL", key.name));
    databases[database].erase(key);
  }

  std::uint64_t hash_seed_;
};

}  // namespace ae::resp
