#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "resp/buffer.hpp"
#include "resp/store/database.hpp"
#include "resp/store/request_queue.hpp"
#include "resp/words.hpp"

namespace ae::resp {

using DatabaseIndex = std::uint8_t;

// The first line of the files that we write. To Redis it is an annotation, which it skips.
inline constexpr std::string_view file_header = "#ae-server format 1\r\n";

inline Decimal spelled(UnixTime time) { return Decimal{time.time_since_epoch().count()}; }

// Calls `use` with the command that gives a key this value and deadline, whenever it is replayed.
void spell_assignment(std::string_view name, std::string_view value, Expiry expiry, auto use) {
  expiry ? use(words("SET", name, value, "PXAT", spelled(*expiry).view()))
         : use(words("SET", name, value));
}

// Of all the commands in an append-only file so far.
class Checksum {
 public:
  // To Redis, a line that starts with this is an annotation, which it skips.
  static constexpr std::string_view marker = "#sum";

  void add(Request command) {
    value_ += command.size();
    for (const std::string_view word : command) value_ = hashed(word, value_).hash;
  }

  [[nodiscard]] Decimal spelled() const { return Decimal{static_cast<std::int64_t>(value_ >> 1U)}; }

 private:
  std::uint64_t value_ = 0;
};

// Changes that have yet to reach the append-only file, as the commands that repeat them.
class Journal {
 public:
  void enable(Checksum so_far = {}) {
    enabled_ = true;
    checksum_ = so_far;
  }
  [[nodiscard]] bool enabled() const { return enabled_; }
  Buffer& unwritten() { return unwritten_; }

  void mark_written() {
    constexpr std::size_t most_kept = std::size_t{4} << 20U;
    unwritten_.clear();
    if (unwritten_.capacity() > most_kept) unwritten_ = {};
  }

  void record(DatabaseIndex database, Request command) {
    if (enabled_) record_with_context(database, command);
  }

  // Ends a batch of whole commands and transactions.
  void write_checksum() {
    const Decimal sum = checksum_.spelled();
    for (const auto part : words(Checksum::marker, " ", sum.view(), "\r\n"))
      unwritten_.append(part);
  }

  // A transaction that changes nothing leaves no record.
  void begin_transaction() { transaction_ = Transaction::unchanged; }
  void end_transaction() {
    if (transaction_ == Transaction::changed) write(words("EXEC"));
    abandon_transaction();
  }
  void abandon_transaction() { transaction_ = Transaction::none; }

 private:
  enum class Transaction : std::uint8_t { none, unchanged, changed };

  [[gnu::noinline]] void record_with_context(DatabaseIndex database, Request command) {
    if (transaction_ == Transaction::unchanged) {
      write(words("MULTI"));
      transaction_ = Transaction::changed;
    }
    if (selected_ != database) {
      write(words("SELECT", Decimal{database}.view()));
      selected_ = database;
    }
    write(command);
  }

  void write(Request command) {
    append_request(unwritten_, command);
    checksum_.add(command);
  }

  Buffer unwritten_;
  Checksum checksum_;
  std::optional<DatabaseIndex> selected_;
  Transaction transaction_ = Transaction::none;
  bool enabled_ = false;
};

}  // namespace ae::resp
