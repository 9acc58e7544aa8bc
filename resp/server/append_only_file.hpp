#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ae/environment.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

// Every failure throws, with a message for the user. The server cannot go on after one: a second
// sync may report success for data that the first one lost.
class AppendOnlyFile {
 public:
  // Opens or creates the file, locks it, replays it into `store` and moves a torn tail into
  // a file beside it.
  AppendOnlyFile(Environment& environment, std::string path, Store& store);

  [[nodiscard]] std::uint64_t torn_bytes() const { return torn_bytes_; }
  [[nodiscard]] const std::string& torn_path() const { return torn_path_; }

  // Returns once the journal's changes are on the disk, and empties it.
  void commit(Journal& journal);

 private:
  void load(Store& store);
  void keep_torn_tail();
  Descriptor<Environment> open_torn_file();
  Descriptor<Environment> open(const std::string& path, OpenMode mode);
  void read_to_end(int fd, const std::function<void(std::string_view)>& consume);
  void append(std::string_view bytes);
  Result<> write_all(int fd, std::string_view bytes);
  void sync_folder();

  Environment& environment_;
  std::string path_;
  std::string torn_path_;
  Descriptor<Environment> file_;
  std::uint64_t size_ = 0;
  std::uint64_t torn_bytes_ = 0;
};

}  // namespace ae::resp
