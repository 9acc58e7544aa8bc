#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "resp/request_reader.hpp"
#include "resp/store/commands.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

// The file is not one that a crash could have left.
struct DamagedFile : std::runtime_error {
  DamagedFile(const std::string& cause, std::uint64_t whole)
      : std::runtime_error(cause), whole_bytes(whole) {}

  std::uint64_t whole_bytes;  // known to be sound
};

// The file may well be sound, but it is not of a kind that we read. No part of it is to be given
// up.
struct ForeignFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Repeats the commands of an append-only file, given in pieces of any size. It does no I/O.
// Both calls throw DamagedFile or ForeignFile, whose messages are printable.
class Replay {
 public:
  explicit Replay(Store& store);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  void feed(std::string_view bytes);

  // The size of what is whole. The rest is a torn tail, which has had no effect: part of a command
  // or of a transaction, or the zeros that some file systems leave after a power cut.
  [[nodiscard]] std::uint64_t finish() const;

  // Of what is whole.
  [[nodiscard]] Checksum checksum() const { return checksum_of_whole_; }

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse_command(const std::string& cause) const;
  [[nodiscard]] bool tail_could_be_completed() const;
  void parse(std::string_view bytes);
  void run(Request request);
  void verify(Request annotation);

  Store& store_;
  RequestLimits clients_limits_;
  Session session_;
  RequestReader reader_;
  Batch batch_{1};  // so that the end of each command is known
  Buffer replies_;
  std::uint64_t parsed_ = 0;
  std::uint64_t whole_ = 0;
  std::optional<std::uint64_t> verified_;  // none in a file that Redis wrote
  Checksum checksum_;
  Checksum checksum_of_whole_;
  std::uint64_t zeros_ = 0;            // not parsed until something follows them
  bool swallowed_a_checksum_ = false;  // or so it seems, until the next one is verified
};

}  // namespace ae::resp
