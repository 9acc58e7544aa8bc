#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ae/environment.hpp"
#include "resp/store.hpp"

namespace ae::resp {

// Every failure throws, with a message for the user. The server cannot go on after one: a second
// sync may report success for data that the first one lost.
class AppendOnlyFile {
 public:
  // Opens or creates the file, locks it, replays it into `store` and cuts off a torn tail.
  AppendOnlyFile(Environment& environment, std::string path, Store& store);

  [[nodiscard]] std::uint64_t torn_bytes() const { return torn_bytes_; }

  // Returns once the journal's changes are on the disk, and empties it.
  void commit(Journal& journal);

 private:
  void load(Store& store);
  void append(std::string_view bytes);
  Result<> write_and_sync(std::string_view bytes);
  void require(const Result<>& result, std::string_view attempt) const;

  Environment& environment_;
  std::string path_;
  Descriptor<Environment> file_;
  std::uint64_t size_ = 0;
  std::uint64_t torn_bytes_ = 0;
};

}  // namespace ae::resp
