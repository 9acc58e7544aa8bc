#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "resp/store/database.hpp"
#include "resp/store/journal.hpp"

namespace ae::resp {

// The commands of a compacted append-only file: a SET for each key, made a slice at a time while
// the keys go on changing, with those changes among them. It does no I/O.
//
// At every moment, replaying it gives each key that has been copied its present state, and leaves
// out each key that no longer exists. A key that has yet to be copied may be out of date.
class Snapshot {
 public:
  Snapshot();

  // Adds about `bytes` of SETs, or one if that is longer, and then a checksum.
  void copy_some(std::span<const Database> databases, std::size_t bytes);
  [[nodiscard]] bool is_complete() const { return is_complete_; }

  [[nodiscard]] bool has_copied(DatabaseIndex database, const Key& key) const {
    return std::pair{database, position_of(key.hash)} < std::pair{database_, next_};
  }

  // With no memory, it is the next `copy_some` that throws, so that the change itself goes through.
  void follow(DatabaseIndex database, Request change) noexcept;

  Journal& journal() { return journal_; }

  // As many bytes as a snapshot takes of data that does not change, or a few more.
  static std::uint64_t size_for(std::span<const Database> databases);

 private:
  Journal journal_;
  DatabaseIndex database_ = 0;
  Position next_ = 0;
  bool is_complete_ = false;
  bool missed_a_change_ = false;
};

}  // namespace ae::resp
