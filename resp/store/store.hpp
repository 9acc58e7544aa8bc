#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "resp/request_reader.hpp"
#include "resp/store/database.hpp"
#include "resp/store/journal.hpp"
#include "resp/store/snapshot.hpp"

namespace ae::resp {

struct ClientLimits {
  RequestLimits input{};
  std::size_t output_bytes = std::size_t{1} << 30U;  // client-output-buffer-limit
  std::size_t pause_above = std::size_t{16} << 20U;  // with more output unsent, requests wait

  // For the memory of all clients together. Past the first, their requests wait much sooner. Past
  // the second, which is maxmemory-clients, the server drops the largest.
  std::size_t crowded_above = std::size_t{64} << 20U;
  std::size_t total_bytes = std::size_t{2} << 30U;

  // A longer value is sent without a copy. While the copy fits the cache, that saves nothing.
  std::size_t share_above = std::size_t{1} << 20U;
};

struct Setting {
  const char* name;
  std::string value;
};

// What INFO and CONFIG GET report.
struct Status {
  std::vector<Setting> settings;  // in the order of their names
  std::string_view poller;
  std::uint16_t port = 0;
  UnixTime started;
  std::size_t clients = 0;
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t commands = 0;
  std::uint64_t expired = 0;
  std::size_t client_bytes = 0;  // allocated for all clients, and values that their replies share
  std::uint64_t file_bytes = 0;
  std::uint64_t compactions = 0;
  bool compaction_requested = false;
  bool compaction_failed = false;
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

  // Frees about `bytes` of them. False if there were none.
  bool free_flushed_keys(std::size_t bytes) {
    const auto database = std::ranges::find_if(databases, &Database::has_flushed_keys);
    if (database == databases.end()) return false;
    database->free_flushed_keys(bytes);
    return true;
  }

  // Roughly what keys and clients take.
  [[nodiscard]] std::size_t memory() const {
    std::size_t total = status.client_bytes;
    for (const Database& database : databases) total += database.memory();
    return total;
  }

  // A client's requests wait while it has more output unsent than this.
  [[nodiscard]] std::size_t pause_above() const {
    constexpr std::size_t when_crowded = std::size_t{64} << 10U;
    const bool is_crowded = status.client_bytes > limits.crowded_above;
    return is_crowded ? std::min(limits.pause_above, when_crowded) : limits.pause_above;
  }

  // Follows every change. `command` must have the same effect whenever it is replayed.
  //
  // Any command that depends on a key's old value names the key as `updated`. A snapshot that has
  // yet to copy that key has no old value to apply it to, and will copy the result.
  void record(DatabaseIndex database, Request command, const Key* updated = nullptr) {
    ++changes;
    journal.record(database, command);
    if (snapshot && (updated == nullptr || snapshot->has_copied(database, *updated))) {
      snapshot->follow(database, command);
    }
  }

  std::array<Database, database_count> databases;
  Journal journal;
  std::unique_ptr<Snapshot> snapshot;  // during a compaction
  Status status;
  ClientLimits limits;
  UnixTime now;
  Buffer* reassembled = nullptr;  // of the batch that is being run, if commands may take it over

  // Nothing expires during a replay: a later command in the file may have found the key alive.
  // Each expiry that did happen is in the file, as a DEL.
  bool replaying = false;

  // Rises before a change is journalled, so that one cut short by an exception can be noticed.
  std::uint64_t changes = 0;

 private:
  void expire(DatabaseIndex database, const Key& key) {
    ++status.expired;
    record(database, words("DEL", key.name));
    databases[database].erase(key);
  }

  std::uint64_t hash_seed_;
};

}  // namespace ae::resp
