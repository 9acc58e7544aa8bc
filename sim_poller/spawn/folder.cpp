#include "sim_poller/spawn/folder.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace ae::sim {
namespace {

namespace fs = std::filesystem;

// One for all the runs of a thread, so that a program that prints its folder does so alike in each.
class Root {
 public:
  Root() {
    std::string pattern = fs::canonical(fs::temp_directory_path()) / "ae-sim-XXXXXX";
    posix::status(::mkdtemp(pattern.data()) == nullptr ? -1 : 0).or_throw(pattern.c_str());
    path_ = pattern;
  }
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;
  ~Root() { ::rmdir(path_.c_str()); }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace

Folder::Folder(const std::string& name) {
  static thread_local const Root root;
  path_ = root.path() / name;
  while (!fs::create_directories(path_)) path_ += '+';  // another simulation is under way
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool Folder::holds(const fs::path& resolved) const {
  return std::ranges::mismatch(path_, resolved).in1 == path_.end();
}

void Folder::add(const fs::path& name, std::string_view contents) const {
  const fs::path place = (path_ / name).lexically_normal();
  if (!holds(place)) throw std::runtime_error{name.string() + " is outside the program's folder"};
  fs::create_directories(place.parent_path());
  std::ofstream file{place, std::ios::binary};
  if (!(file << contents).flush()) throw std::runtime_error{"cannot write " + place.string()};
}

std::shared_ptr<Folder::File> Folder::file_at(const fs::path& path) {
  std::shared_ptr<File>& file = files_[RealSystem::path_status(path).or_throw(path.c_str()).inode];
  if (!file) {
    const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    file = std::make_shared<File>(File{host::own(fd, path.c_str())});
  }
  return file;
}

template <class DirectoryIterator>
Folder::Names Folder::names_in(const fs::path& directory) {
  Names names;
  for (const fs::directory_entry& entry : DirectoryIterator{directory}) {
    if (is_regular_file(entry.symlink_status())) names[entry.path()] = file_at(entry.path());
  }
  return names;
}

void Folder::sync(File& file) {
  if (!file.only_appended) file.synced.clear();
  file.synced += host::read_from(file.handle.get(), file.synced.size());
  file.only_appended = true;
}

void Folder::sync_directory(const fs::path& directory) {
  std::erase_if(synced_names_, [&](auto& named) { return named.first.parent_path() == directory; });
  if (is_directory(directory)) synced_names_.merge(names_in<fs::directory_iterator>(directory));
  std::erase_if(files_, [](const auto& known) {
    struct stat status{};
    ::fstat(known.second->handle.get(), &status);
    return status.st_nlink == 0 && known.second.use_count() == 1;
  });
}

void Folder::sync_everything() {
  files_.clear();
  synced_names_ = names_in<fs::recursive_directory_iterator>(path_);
  for (const auto& [name, file] : synced_names_) sync(*file);
}

void Folder::lose_unsynced(std::uint64_t unsynced_bytes) {
  const Names present = names_in<fs::recursive_directory_iterator>(path_);
  for (const auto& [name, file] : present) fs::remove(name);
  for (const auto& [name, file] : unsynced_bytes % 2 == 1 ? present : synced_names_) {
    const std::size_t size = file->synced.size();
    const std::size_t most = size + std::min<std::uint64_t>(unsynced_bytes, SIZE_MAX - size);
    const std::string latest = host::read_from(file->handle.get(), 0, most);
    add(name, latest.starts_with(file->synced) ? latest : file->synced);
  }
}

}  // namespace ae::sim
