// Files that are appended to, read from the start, cut short, renamed and unlinked.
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
  if (!has_free_descriptors(1)) return std::errc::too_many_files_open;
  const auto named = disk_.try_emplace(path, Contents{.bytes = {}, .name_synced = false}).first;
  return open_new({DiskFile{path, mode, inode_of(named->second)}});
}

Inode Kernel::inode_of(Contents& contents) {
  if (contents.inode == Inode::none) contents.inode = Inode{++inodes_};
  return contents.inode;
}

Contents& Kernel::contents_of(const DiskFile& opened) {
  const auto is_it = [&](const auto& named) { return named.second.inode == opened.inode; };
  auto named = disk_.find(opened.path);
  if (named == disk_.end() || !is_it(*named)) named = std::ranges::find_if(disk_, is_it);
  return named != disk_.end() ? named->second : unnamed_[opened.inode];
}

Result<std::size_t> Kernel::read_disk(DiskFile& opened, std::span<char> buffer) {
  const std::string& bytes = contents_of(opened).bytes;
  if (opened.offset >= bytes.size()) return 0;
  const std::size_t count = bytes.copy(buffer.data(), buffer.size(), opened.offset);
  opened.offset += count;
  return count;
}

Result<std::size_t> Kernel::write_disk(DiskFile& opened, std::string_view bytes) {
  if (opened.mode == OpenMode::read) return std::errc::bad_file_descriptor;
  if (!bytes.empty()) opened.offset = contents_of(opened).bytes.append(bytes).size();
  return bytes.size();
}

Result<> Kernel::sync(int fd) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  Contents& contents = contents_of(**opened);
  contents.synced = contents.bytes.size();
  return {};
}

Result<> Kernel::truncate(int fd, std::uint64_t size) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  if ((*opened)->mode == OpenMode::read) return std::errc::invalid_argument;
  Contents& contents = contents_of(**opened);
  contents.bytes.resize(size);
  contents.synced = std::min(contents.synced, contents.bytes.size());
  return {};
}

Result<> Kernel::lock(int fd) {
  const auto opened = object<DiskFile>(fd, std::errc::invalid_argument);
  if (!opened) return opened.error();
  const bool taken = std::ranges::any_of(files_, [own = *opened](const File& candidate) {
    const auto* other = std::get_if<DiskFile>(&candidate.object);
    return other != nullptr && other != own && other->holds_lock && other->inode == own->inode;
  });
  if (taken) return std::errc::resource_unavailable_try_again;
  (*opened)->holds_lock = true;
  return {};
}

Result<> Kernel::sync_directory(const std::string& path) {
  if (path.empty()) return std::errc::no_such_file_or_directory;
  if (disk_.contains(path)) return std::errc::not_a_directory;
  for (auto& [name, contents] : disk_) contents.name_synced |= holds(path, name);
  std::erase_if(synced_names_, [&](const auto& changed) { return holds(path, changed.first); });
  free_unreachable_files();
  return {};
}

Result<> Kernel::rename(const std::string& from, const std::string& to) {
  if (!disk_.contains(from) || to.empty()) return std::errc::no_such_file_or_directory;
  if (from == to) return {};
  remember_synced_name(from);
  remember_synced_name(to);
  give_name(inode_of(disk_.at(from)), to);
  free_unreachable_files();
  return {};
}

Result<> Kernel::unlink(const std::string& path) {
  if (!disk_.contains(path)) return std::errc::no_such_file_or_directory;
  remember_synced_name(path);
  take_name(path);
  free_unreachable_files();
  return {};
}

void Kernel::take_name(const std::string& path) {
  auto named = disk_.extract(path);
  if (!named) return;
  const Inode inode = inode_of(named.mapped());
  unnamed_[inode] = std::move(named.mapped());
}

// A file has at most one name, and loses the one that it had. With Inode::none, `path` names
// nothing.
void Kernel::give_name(Inode inode, const std::string& path) {
  take_name(path);
  if (inode == Inode::none) return;
  const auto old = std::ranges::find(disk_, inode, [](auto& named) { return named.second.inode; });
  if (old != disk_.end()) take_name(old->first);
  if (auto moved = unnamed_.extract(inode)) {
    moved.mapped().name_synced = true;  // `synced_names_` has the doubt
    disk_.emplace(path, std::move(moved.mapped()));
  }
}

void Kernel::remember_synced_name(const std::string& path) {
  const auto named = disk_.find(path);
  const bool is_synced = named != disk_.end() && named->second.name_synced;
  synced_names_.try_emplace(path, is_synced ? inode_of(named->second) : Inode::none);
}

void Kernel::free_unreachable_files() {
  std::erase_if(unnamed_, [this](const auto& unnamed) {
    const auto opens_it = [&](const File& candidate) {
      const auto* opened = std::get_if<DiskFile>(&candidate.object);
      return opened != nullptr && opened->inode == unnamed.first;
    };
    const auto named_it = [&](const auto& changed) { return changed.second == unnamed.first; };
    return std::ranges::none_of(files_, opens_it) && std::ranges::none_of(synced_names_, named_it);
  });
}

Result<FileStatus> Kernel::file_status(int fd) {
  const auto opened = object<DiskFile>(fd, not_modelled);
  if (!opened) return opened.error();
  return FileStatus{.inode = static_cast<std::uint64_t>((*opened)->inode),
                    .size = contents_of(**opened).bytes.size()};
}

Result<FileStatus> Kernel::path_status(const std::string& path) {
  const auto named = disk_.find(path);
  if (named == disk_.end()) return std::errc::no_such_file_or_directory;
  return FileStatus{.inode = static_cast<std::uint64_t>(inode_of(named->second)),
                    .size = named->second.bytes.size()};
}

// There are no symbolic links, owners or permissions.
Result<std::string> Kernel::real_path(const std::string& path) {
  if (!disk_.contains(path)) return std::errc::no_such_file_or_directory;
  return path;
}

Result<> Kernel::copy_access(int from, int to) {
  return is_open(from) && is_open(to) ? std::errc{} : std::errc::bad_file_descriptor;
}

void Kernel::lose_unsynced(const std::string& path, std::uint64_t unsynced_bytes) {
  const auto changed = synced_names_.extract(path);
  if (changed && unsynced_bytes % 2 == 0) give_name(changed.mapped(), path);
  const auto found = disk_.find(path);
  if (found == disk_.end()) return;
  Contents& contents = found->second;
  contents.synced +=
      std::min<std::uint64_t>(unsynced_bytes, contents.bytes.size() - contents.synced);
  contents.bytes.resize(contents.synced);
  if (!contents.name_synced) disk_.erase(found);
}

}  // namespace ae::sim
