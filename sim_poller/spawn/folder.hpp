#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "sim_poller/spawn/host.hpp"

namespace ae::sim {

// A spawned program's private folder. Its files are real, and beside them is a record of what a
// power cut would leave: each file as it was last synced, under the names that its directory had
// when that was last synced. Directories themselves are never lost.
class Folder {
 public:
  struct File {
    host::Fd handle;  // which outlasts its names, and keeps its inode from being reused
    std::string synced{};
    bool only_appended = true;  // since then
  };

  explicit Folder(const std::string& name);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool holds(const std::filesystem::path& resolved) const;

  void add(const std::filesystem::path& name, std::string_view contents) const;
  std::shared_ptr<File> file_at(const std::filesystem::path& path);

  static void sync(File& file);
  void sync_directory(const std::filesystem::path& directory);
  void sync_everything();

  // A file that was appended to keeps up to `unsynced_bytes` more. If that number is odd, the
  // changes of name that were not synced are all kept, and if it is even they are all undone.
  void lose_unsynced(std::uint64_t unsynced_bytes);

 private:
  using Names = std::map<std::filesystem::path, std::shared_ptr<File>>;

  template <class DirectoryIterator>
  Names names_in(const std::filesystem::path& directory);

  std::filesystem::path path_;
  std::map<std::uint64_t, std::shared_ptr<File>> files_;  // by inode
  Names synced_names_;
};

}  // namespace ae::sim
