#include "resp/server/append_only_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <new>
#include <stdexcept>
#include <utility>

#include "resp/store/replay.hpp"

namespace ae::resp {

// ---- Starting -----------------------------------------------------------------------------------

AppendOnlyFile::AppendOnlyFile(Environment& environment, std::string path, Store& store,
                               FileOptions options)
    : environment_(environment),
      store_(store),
      options_(std::move(options)),
      path_(std::move(path)),
      file_(environment_, path_) {
  const bool locked = file_.try_lock();
  expected_ = file_.status();
  // A lock is free, too, on a file that another server's compaction has just replaced.
  if (!locked || standing() != Standing::in_place) {
    throw std::runtime_error(
        fmt::format("another server is using {}. Stop it, or choose another --dir", path_));
  }

  load();
  // First, because a draft that a crash has left may be what fills the disk.
  if (const auto real = environment_.real_path(path_)) {
    Compaction::remove_draft(environment_, *real);
  }
  if (torn_bytes_ > 0) {
    keep_torn_tail();
    require(environment_.truncate(file_.fd(), expected_.size), "cut the torn tail of", path_);
    options_.log(fmt::format("Cut a torn tail of {} bytes from {}, and kept it in {}", torn_bytes_,
                             path_, torn_path_));
  }
  // Even with nothing to add: clients are about to see what a killed server may not have synced.
  append(expected_.size == 0 ? file_header : "");
  file_.sync_folder();
}

void AppendOnlyFile::load() try {
  Replay replay{store_};
  std::uint64_t total = 0;
  file_.read_to_end([&](std::string_view bytes) {
    if (total == 0 && (bytes.starts_with("REDIS") || bytes.starts_with("VALKEY"))) {
      throw ForeignFile{
          "it begins with a snapshot in Redis's RDB format, which Redis leaves out if it rewrites "
          "the file with `aof-use-rdb-preamble no`"};
    }
    replay.feed(bytes);
    total += bytes.size();
  });
  expected_.size = replay.finish();
  torn_bytes_ = total - expected_.size;
  store_.journal.enable(replay.checksum());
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
  DiskFile copy = open_torn_file();
  try {
    std::uint64_t to_skip = expected_.size;
    DiskFile{environment_, path_, OpenMode::read}.read_to_end([&](std::string_view bytes) {
      const std::size_t skipped = std::min<std::uint64_t>(to_skip, bytes.size());
      to_skip -= skipped;
      copy.append(bytes.substr(skipped));
    });
    copy.sync();
  } catch (const DiskError&) {
    static_cast<void>(environment_.unlink(torn_path_));
    throw;
  }
  copy.sync_folder();
}

// The first of PATH.torn-1, PATH.torn-2 ... that holds nothing.
DiskFile AppendOnlyFile::open_torn_file() {
  for (int number = 1;; ++number) {
    torn_path_ = fmt::format("{}.torn-{}", path_, number);
    if (DiskFile file{environment_, torn_path_}; file.status().size == 0) return file;
  }
}

// ---- Appending ----------------------------------------------------------------------------------

void AppendOnlyFile::commit() {
  Journal& journal = store_.journal;
  if (journal.unwritten().empty()) return;
  keep_in_place();  // so that nothing is added to what someone has copied over the file
  if (journal.unwritten().empty()) return;
  journal.write_checksum();
  append(journal.unwritten().view());
  committed_since_slice_ += journal.unwritten().size();
  journal.mark_written();
  keep_in_place();  // and so that nothing is acknowledged that went to a file with no name
}

void AppendOnlyFile::append(std::string_view bytes) {
  const auto attempt = [&](auto call) {
    try {
      call();
    } catch (const DiskError&) {
      // Otherwise the next start would read from the cache what may never reach the disk.
      static_cast<void>(environment_.truncate(file_.fd(), expected_.size));
      throw;
    }
  };
  try {
    attempt([&] { file_.append(bytes); });
  } catch (const DiskError& error) {
    if (!compaction_ || file_.status().size != expected_.size) throw;
    give_up_compaction(error.cause);  // its draft may be what has filled the disk
    return append(bytes);
  }
  attempt([&] { file_.sync(); });
  expected_.size += bytes.size();
  store_.status.file_bytes = expected_.size;
}

// ---- When someone else has touched the file -----------------------------------------------------

AppendOnlyFile::Standing AppendOnlyFile::standing() {
  const auto named = environment_.path_status(path_);
  if (named.error() == std::errc::no_such_file_or_directory) return Standing::removed;
  require(named, "examine", path_);
  const bool is_ours = named->is_same_file(expected_) && named->size == expected_.size;
  return is_ours ? Standing::in_place : Standing::replaced;
}

void AppendOnlyFile::keep_in_place() {
  const Standing found = standing();
  if (found == Standing::in_place) return;
  // What has taken its place may be a backup that someone is restoring, or another server's.
  const std::string path = found == Standing::removed ? path_ : unused_path("rescued");
  const std::string event =
      path_ + (found == Standing::removed ? " was removed" : " was replaced or changed");
  try {
    write_whole(path);
  } catch (const DiskError& error) {
    throw std::runtime_error(fmt::format(
        "{} while in use, and its data could not be saved again: {}", event, error.cause));
  }
  if (found == Standing::removed) return options_.log(event + ", and has been written again");
  throw std::runtime_error(fmt::format(
      "{} while in use. It has been left as it is, and every acknowledged write is in {}. Give the "
      "one that you want the first name, and start again",
      event, path));
}

std::string AppendOnlyFile::unused_path(std::string_view suffix) {
  for (int number = 1;; ++number) {
    std::string path = fmt::format("{}.{}-{}", path_, suffix, number);
    if (!environment_.path_status(path)) return path;
  }
}

// In one go, since nothing may be acknowledged until it is done.
void AppendOnlyFile::write_whole(const std::string& path) {
  compaction_.emplace(environment_, store_, path, file_);
  file_.close();  // a file with no name keeps its blocks until then, and the draft may need them
  while (!compaction_->advance(options_.compaction.slice_bytes)) {
  }
  if (!environment_.path_status(path)) return switch_to(compaction_->finish());
  compaction_.reset();  // the name was taken meanwhile
  keep_in_place();
}

// ---- Compacting ---------------------------------------------------------------------------------

bool AppendOnlyFile::compact_some() {
  if (!compaction_ && !is_compaction_due()) {
    committed_since_slice_ = 0;
    return false;
  }
  if (auto compacted = advance_compaction()) {
    switch_to(std::move(*compacted));
    ++store_.status.compactions;
    store_.status.compaction_failed = false;
    retry_at_.reset();
    retry_delay_ = first_retry;
  }
  return compaction_ || is_compaction_due();
}

bool AppendOnlyFile::is_compaction_due() {
  if (store_.status.compaction_requested) return true;
  const CompactionRules& rules = options_.compaction;
  if (rules.percentage == 0 || expected_.size <= rules.min_bytes) return false;
  const std::uint64_t needed = Snapshot::size_for(store_.databases);
  const std::uint64_t spare = expected_.size - std::min(needed, expected_.size);
  // A file that has just been compacted is not due again, whatever its header and checksums add.
  return spare > rules.min_bytes / 2 && 100 * spare / rules.percentage > needed &&
         (!retry_at_ || environment_.monotonic_time() >= *retry_at_);
}

// The compacted file, once it has taken the old one's name.
std::optional<DiskFile> AppendOnlyFile::advance_compaction() try {
  if (!compaction_) {
    store_.status.compaction_requested = false;
    const auto target = environment_.real_path(path_);  // a symbolic link stays one
    require(target, "find", path_);
    compaction_.emplace(environment_, store_, *target, file_);
  }
  // Copying faster than clients write, it ends however busy they are.
  const std::size_t bytes =
      options_.compaction.slice_bytes + 2 * std::exchange(committed_since_slice_, 0);
  if (!compaction_->advance(bytes)) return std::nullopt;
  if (standing() != Standing::in_place) throw DiskError{path_ + " is no longer this server's"};
  return compaction_->finish();
} catch (const DiskError& error) {
  give_up_compaction(error.cause);
  return std::nullopt;
} catch (const std::bad_alloc&) {
  give_up_compaction("out of memory");
  return std::nullopt;
}

void AppendOnlyFile::give_up_compaction(std::string_view cause) {
  constexpr Duration longest_retry = std::chrono::minutes{10};
  compaction_.reset();
  store_.status.compaction_failed = true;
  retry_at_ = environment_.monotonic_time() + retry_delay_;
  retry_delay_ = std::min(2 * retry_delay_, longest_retry);
  options_.log(fmt::format("Gave up compacting {}, which loses nothing: {}", path_, cause));
}

void AppendOnlyFile::switch_to(DiskFile compacted) {
  constexpr std::uint64_t quick_to_free = std::uint64_t{1} << 20U;
  compaction_.reset();
  compacted.sync_folder();
  const bool is_slow_to_free = expected_.size > quick_to_free;
  expected_ = compacted.status();
  store_.status.file_bytes = expected_.size;
  std::swap(file_, compacted);

  // The last close of the old file frees all its blocks and cached pages, in one call. Cutting it
  // down in slices would instead spoil a backup that is still being read from it.
  if (!options_.may_start_threads || !is_slow_to_free) return;
  closing_ = std::async(
      std::launch::async | std::launch::deferred, [](DiskFile /*closed here*/) {},
      std::move(compacted));
  if (closing_.wait_for(Duration::zero()) == std::future_status::deferred) closing_.get();
}

}  // namespace ae::resp
