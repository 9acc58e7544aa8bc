// Files that are appended to, read from the start and cut short.
#include <algorithm>
#include <filesystem>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

// Any directory exists. "." and "a/.." are the same one.
bool holds(const std::filesystem::path& directory, const std::filesystem::path& file) {
  return (directory / file.filename()).lexically_normal() == file.lexically_normal();
}

}  // namespace

Result<int> Kernel::open(const std::string& path, OpenMode mode) {
  if (mode == OpenMode::read && !disk_.contains(path)) return std::errc::no_such_file_or_directory;
  const auto fd = open_new({DiskFile{path, mode}});
  if (fd) disk_.try_emplace(path, Contents{.bytes = {}, .name_synced = false});
  return fd;
}

Result<std::size_t> Kernel::read_disk(DiskFile& opened, std::span<char> buffer) {
  const std::string& bytes = disk_[opened.path].bytes;
  if (opened.offset >= bytes.size()) return 0;
  const std::size_t count = bytes.copy(buffer.data(), buffer.size(), opened.offset);
  opened.offset += count;
  return count;
}

Result<std::size_t> Kernel::write_disk(DiskFile& opened, std::string_view bytes) {
  if (opened.mode == OpenMode::read) return std::errc::bad_file_descriptor;
  if (!bytes.empty()) opened.offset = disk_[opened.path].bytes.append(bytes).size();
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

Result<> Kernel::lock(int fd) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  const bool taken = std::ranges::any_of(files_, [own = *opened](const File& candidate) {
    const auto* other = std::get_if<DiskFile>(&candidate.object);
    return other != nullptr && other != own && other->holds_lock && other->path == own->path;
  });
  if (taken) return std::errc::resource_unavailable_try_again;
  (*opened)->holds_lock = true;
  return {};
}

Result<> Kernel::sync_directory(const std::string& path) {
  if (path.empty()) return std::errc::no_such_file_or_directory;
  if (disk_.contains(path)) return std::errc::not_a_directory;
  for (auto& [name, contents] : disk_) contents.name_synced |= holds(path, name);
  return {};
}

void Kernel::lose_unsynced(const std::string& path, std::uint64_t unsynced_bytes) {
  const auto found = disk_.find(path);
  if (found == disk_.end()) return;
  Contents& contents = found->second;
  contents.synced +=
      std::min<std::uint64_t>(unsynced_bytes, contents.bytes.size() - contents.synced);
  contents.bytes.resize(contents.synced);
  if (!contents.name_synced) disk_.erase(found);
}

}  // namespace ae::sim
