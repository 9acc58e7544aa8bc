#pragma once

#include <cstdint>
#include <optional>

#include "resp/buffer.hpp"
#include "resp/request_queue.hpp"
#include "resp/words.hpp"

namespace ae::resp {

using DatabaseIndex = std::uint8_t;

// Changes that have yet to reach the append-only file, as the commands that repeat them.
class Journal {
 public:
  void enable() { enabled_ = true; }
  [[nodiscard]] bool enabled() const { return enabled_; }
  Buffer& unwritten() { return unwritten_; }

  void record(DatabaseIndex database, Request command) {
    if (enabled_) record_with_context(database, command);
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

  void write(Request command) { append_request(unwritten_, command); }

  Buffer unwritten_;
  std::optional<DatabaseIndex> selected_;
  Transaction transaction_ = Transaction::none;
  bool enabled_ = false;
};

}  // namespace ae::resp
