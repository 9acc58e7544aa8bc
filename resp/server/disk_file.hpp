#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ae/environment.hpp"

namespace ae::resp {

// A file call has failed. The message is for a user whose server has ended because of it.
struct DiskError : std::runtime_error {
  explicit DiskError(const std::string& what_failed);

  std::string cause;  // "cannot write PATH: No space left on device"
};

// Throws DiskError unless `result` is a success.
void require(const Result<>& result, std::string_view attempt, std::string_view path);

// An open file, whose calls throw DiskError.
class DiskFile {
 public:
  DiskFile(Environment& environment, std::string path, OpenMode mode = OpenMode::append);

  [[nodiscard]] int fd() const { return descriptor_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] FileStatus status() const;

  [[nodiscard]] bool try_lock();  // false if another process holds it
  void read_to_end(const std::function<void(std::string_view)>& consume);
  void append(std::string_view bytes);
  void sync();
  void sync_folder();
  void rename(const std::string& path);
  void close() { descriptor_ = {}; }

 private:
  Environment* environment_;
  std::string path_;
  Descriptor<Environment> descriptor_;
};

}  // namespace ae::resp
