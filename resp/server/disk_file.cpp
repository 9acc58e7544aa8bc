#include "resp/server/disk_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <utility>

namespace ae::resp {

DiskError::DiskError(const std::string& what_failed)
    : std::runtime_error(what_failed +
                         ". No acknowledged write is lost. Check the folder's permissions and "
                         "free space, and start again"),
      cause(what_failed) {}

void require(const Result<>& result, std::string_view attempt, std::string_view path) {
  if (result) return;
  throw DiskError{fmt::format("cannot {} {}: {}", attempt, path,
                              std::make_error_code(result.error()).message())};
}

DiskFile::DiskFile(Environment& environment, std::string path, OpenMode mode)
    : environment_(&environment), path_(std::move(path)) {
  const auto fd = environment.open(path_, mode);
  require(fd, "open", path_);
  descriptor_ = {environment, *fd};
}

FileStatus DiskFile::status() const {
  const auto found = environment_->file_status(fd());
  require(found, "examine", path_);
  return *found;
}

bool DiskFile::try_lock() {
  const auto locked = environment_->lock(fd());
  if (locked.error() == would_block) return false;
  require(locked, "lock", path_);
  return true;
}

void DiskFile::read_to_end(const std::function<void(std::string_view)>& consume) {
  constexpr std::size_t block_size = 65'536;
  const auto block = std::make_unique_for_overwrite<char[]>(block_size);
  while (true) {
    const auto count = environment_->read(fd(), {block.get(), block_size});
    require(count, "read", path_);
    if (*count == 0) return;
    consume({block.get(), *count});
  }
}

void DiskFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = environment_->write(fd(), bytes);
    require(count, "write", path_);
    bytes.remove_prefix(*count);
  }
}

void DiskFile::sync() { require(environment_->sync(fd()), "sync", path_); }

void DiskFile::sync_folder() {
  const std::filesystem::path folder = std::filesystem::path{path_}.parent_path();
  require(environment_->sync_directory(folder.empty() ? "." : folder), "sync the folder of", path_);
}

void DiskFile::rename(const std::string& path) {
  std::string new_path = path;  // first, so that nothing can fail once the file has moved
  require(environment_->rename(path_, path), "replace", path);
  path_ = std::move(new_path);
}

}  // namespace ae::resp
