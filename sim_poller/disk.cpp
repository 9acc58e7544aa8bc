// Files that are appended to, read from the start and cut short.
#include <algorithm>

#include "sim_poller/kernel.hpp"

namespace ae::sim {

Result<int> Kernel::open(const std::string& path, OpenMode mode) {
  if (mode == OpenMode::read && !disk_.contains(path)) return std::errc::no_such_file_or_directory;
  const auto fd = open_new({DiskFile{path, mode}});
  if (fd) disk_.try_emplace(path);
  return fd;
}

Result<std::size_t> Kernel::read_disk(DiskFile& opened, std::span<char> buffer) {
  const std::string& bytes = disk_[opened.path].bytes;
  if (opened.read_offset >= bytes.size()) return 0;
  const std::size_t count = bytes.copy(buffer.data(), buffer.size(), opened.read_offset);
  opened.read_offset += count;
  return count;
}

Result<std::size_t> Kernel::write_disk(const DiskFile& opened, std::string_view bytes) {
  if (opened.mode == OpenMode::read) return std::errc::bad_file_descriptor;
  disk_[opened.path].bytes.append(bytes);
  return bytes.size();
}

Result<> Kernel::sync(int fd) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  Contents& contents = disk_[(*opened)->path];
  contents.synced = contents.bytes.size();
  return {};
}

Result<> Kernel::truncate(int fd, std::uint64_t size) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  if ((*opened)->mode == OpenMode::read) return std::errc::invalid_argument;
  Contents& contents = disk_[(*opened)->path];
  contents.bytes.resize(size);
  contents.synced = std::min(contents.synced, contents.bytes.size());
  return {};
}

}  // namespace ae::sim
