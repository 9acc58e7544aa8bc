#include "resp/append_only_file.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "resp/replay.hpp"

namespace ae::resp {

AppendOnlyFile::AppendOnlyFile(Environment& environment, std::string path, Store& store)
    : environment_(environment), path_(std::move(path)) {
  const auto fd = environment_.open(path_, OpenMode::append);
  require(fd, "open");
  file_ = {environment_, *fd};
  const auto locked = environment_.lock(*fd);
  if (locked.error() == would_block) {
    throw std::runtime_error(
        fmt::format("another server is using {}. Stop it, or choose another --dir", path_));
  }
  require(locked, "lock");

  load(store);
  if (torn_bytes_ > 0) require(environment_.truncate(*fd, size_), "cut the torn tail of");
  // Even with nothing to add: clients are about to see what a killed server may not have synced.
  append(size_ == 0 ? file_header : "");
  const std::filesystem::path folder = std::filesystem::path{path_}.parent_path();
  require(environment_.sync_directory(folder.empty() ? "." : folder), "sync the folder of");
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
  std::vector<char> block(65'536);
  std::uint64_t total = 0;
  while (true) {
    const auto count = environment_.read(file_.get(), block);
    require(count, "read");
    if (*count == 0) break;
    replay.feed({block.data(), *count});
    total += *count;
  }
  size_ = replay.finish();
  torn_bytes_ = total - size_;
  store.journal.enable(replay.checksum());
} catch (const DamagedFile& damage) {
  throw std::runtime_error(fmt::format(
      "{} is damaged after its first {} bytes: {}. It has not been changed. Restore a backup; or "
      "keep a copy, and give up all that follows with `truncate -s {}`",
      path_, damage.whole_bytes, damage.what(), damage.whole_bytes));
}

void AppendOnlyFile::append(std::string_view bytes) {
  const Result<> written = write_and_sync(bytes);
  // Otherwise the next start would read from the cache what may never reach the disk.
  if (!written) static_cast<void>(environment_.truncate(file_.get(), size_));
  require(written, "write");
  size_ += bytes.size();
}

Result<> AppendOnlyFile::write_and_sync(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = environment_.write(file_.get(), bytes);
    if (!count) return count.error();
    bytes.remove_prefix(*count);
  }
  return environment_.sync(file_.get());
}

void AppendOnlyFile::require(const Result<>& result, std::string_view attempt) const {
  if (result) return;
  throw std::runtime_error(fmt::format(
      "cannot {} {}: {}. No acknowledged write is lost. Check the folder's permissions and free "
      "space, and start again",
      attempt, path_, std::make_error_code(result.error()).message()));
}

}  // namespace ae::resp
