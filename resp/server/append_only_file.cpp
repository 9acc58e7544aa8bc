#include "resp/server/append_only_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "resp/store/replay.hpp"

namespace ae::resp {
namespace {

void require(const Result<>& result, std::string_view attempt, std::string_view path) {
  if (result) return;
  throw std::runtime_error(fmt::format(
      "cannot {} {}: {}. No acknowledged write is lost. Check the folder's permissions and free "
      "space, and start again",
      attempt, path, std::make_error_code(result.error()).message()));
}

}  // namespace

AppendOnlyFile::AppendOnlyFile(Environment& environment, std::string path, Store& store)
    : environment_(environment), path_(std::move(path)), file_(open(path_, OpenMode::append)) {
  const auto locked = environment_.lock(file_.get());
  if (locked.error() == would_block) {
    throw std::runtime_error(
        fmt::format("another server is using {}. Stop it, or choose another --dir", path_));
  }
  require(locked, "lock", path_);

  load(store);
  if (torn_bytes_ > 0) {
    keep_torn_tail();
    require(environment_.truncate(file_.get(), size_), "cut the torn tail of", path_);
  }
  // Even with nothing to add: clients are about to see what a killed server may not have synced.
  append(size_ == 0 ? file_header : "");
  sync_folder();
}

void AppendOnlyFile::commit(Journal& journal) {
  constexpr std::size_t most_kept = std::size_t{4} << 20U;
  Buffer& changes = journal.unwritten();
  if (changes.empty()) return;
  journal.write_checksum();
  append(changes.view());
  changes.clear();
  if (changes.capacity() > most_kept) changes = {};
}

void AppendOnlyFile::load(Store& store) try {
  Replay replay{store};
  std::uint64_t total = 0;
  read_to_end(file_.get(), [&](std::string_view bytes) {
    replay.feed(bytes);
    total += bytes.size();
  });
  size_ = replay.finish();
  torn_bytes_ = total - size_;
  store.journal.enable(replay.checksum());
} catch (const DamagedFile& damage) {
  throw std::runtime_error(fmt::format(
      "{} is damaged after its first {} bytes: {}. It has not been changed. Restore a backup; or "
      "keep a copy, and give up all that follows with `truncate -s {}`",
      path_, damage.whole_bytes, damage.what(), damage.whole_bytes));
} catch (const ForeignFile& foreign) {
  throw std::runtime_error(fmt::format(
      "{} is not an append-only file that this version reads: {}. It has not been changed. Open it "
      "with the program that wrote it, or choose another --dir or --appendfilename",
      path_, foreign.what()));
}

// Some damage looks just like a torn tail, so none is cut until a copy of it is on the disk.
void AppendOnlyFile::keep_torn_tail() {
  const auto copy = open_torn_file();
  const auto require_kept = [&](const Result<>& result) {
    // Emptied, it serves the next attempt.
    if (!result) static_cast<void>(environment_.truncate(copy.get(), 0));
    require(result, "keep a torn tail in", torn_path_);
  };
  std::uint64_t to_skip = size_;
  read_to_end(open(path_, OpenMode::read).get(), [&](std::string_view bytes) {
    const std::size_t skipped = std::min<std::uint64_t>(to_skip, bytes.size());
    to_skip -= skipped;
    require_kept(write_all(copy.get(), bytes.substr(skipped)));
  });
  require_kept(environment_.sync(copy.get()));
  sync_folder();
}

// The first of PATH.torn-1, PATH.torn-2 ... that holds nothing.
Descriptor<Environment> AppendOnlyFile::open_torn_file() {
  for (int number = 1;; ++number) {
    torn_path_ = fmt::format("{}.torn-{}", path_, number);
    auto file = open(torn_path_, OpenMode::append);
    std::array<char, 1> first{};
    const auto count = environment_.read(file.get(), first);
    require(count, "read", torn_path_);
    if (*count == 0) return file;
  }
}

Descriptor<Environment> AppendOnlyFile::open(const std::string& path, OpenMode mode) {
  const auto fd = environment_.open(path, mode);
  require(fd, "open", path);
  return {environment_, *fd};
}

void AppendOnlyFile::read_to_end(int fd, const std::function<void(std::string_view)>& consume) {
  std::vector<char> block(65'536);
  while (true) {
    const auto count = environment_.read(fd, block);
    require(count, "read", path_);
    if (*count == 0) return;
    consume({block.data(), *count});
  }
}

void AppendOnlyFile::append(std::string_view bytes) {
  Result<> written = write_all(file_.get(), bytes);
  if (written) written = environment_.sync(file_.get());
  // Otherwise the next start would read from the cache what may never reach the disk.
  if (!written) static_cast<void>(environment_.truncate(file_.get(), size_));
  require(written, "write", path_);
  size_ += bytes.size();
}

Result<> AppendOnlyFile::write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = environment_.write(fd, bytes);
    if (!count) return count.error();
    bytes.remove_prefix(*count);
  }
  return {};
}

void AppendOnlyFile::sync_folder() {
  const std::filesystem::path folder = std::filesystem::path{path_}.parent_path();
  require(environment_.sync_directory(folder.empty() ? "." : folder), "sync the folder of", path_);
}

}  // namespace ae::resp
