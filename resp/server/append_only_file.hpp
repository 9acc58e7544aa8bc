#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>

#include "ae/environment.hpp"
#include "resp/server/compaction.hpp"
#include "resp/server/disk_file.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

using Log = std::function<void(std::string_view)>;

// A file is compacted when it is past `min_bytes`, and `percentage` larger than the data needs.
struct CompactionRules {
  std::uint64_t percentage = 100;                     // auto-aof-rewrite-percentage; zero for never
  std::size_t min_bytes = std::size_t{4} << 20U;      // auto-aof-rewrite-min-size
  std::size_t slice_bytes = std::size_t{128} << 10U;  // copied in an iteration that has no writes
};

struct FileOptions {
  CompactionRules compaction{};
  Log log = [](std::string_view) {};
  bool may_start_threads = false;
};

// Every failure throws, with a message for the user. The server cannot go on after one: a second
// sync may report success for data that the first one lost. A failed compaction is only logged.
class AppendOnlyFile {
 public:
  // Opens or creates the file, locks it, replays it into `store` and moves a torn tail into
  // a file beside it.
  AppendOnlyFile(Environment& environment, std::string path, Store& store,
                 FileOptions options = {});

  [[nodiscard]] std::uint64_t torn_bytes() const { return torn_bytes_; }
  [[nodiscard]] const std::string& torn_path() const { return torn_path_; }

  // Returns once the journal's changes are on the disk, in the file that the next start will read.
  void commit();

  // Takes one slice of a compaction, if one is due. It follows a commit. True if there is more to
  // do.
  bool compact_some();

  // Writes the file again if it has been removed. If it has been replaced or changed, it saves the
  // data beside it and throws.
  void keep_in_place();

 private:
  enum class Standing : std::uint8_t { in_place, removed, replaced };

  static constexpr Duration first_retry = std::chrono::seconds{1};

  void load();
  void keep_torn_tail();
  DiskFile open_torn_file();
  void append(std::string_view bytes);

  Standing standing();
  std::string unused_path(std::string_view suffix);
  void write_whole(const std::string& path);

  bool is_compaction_due();
  std::optional<DiskFile> advance_compaction();
  void give_up_compaction(std::string_view cause);
  void switch_to(DiskFile compacted);

  Environment& environment_;
  Store& store_;
  FileOptions options_;
  std::string path_;
  DiskFile file_;
  FileStatus expected_;  // of the file, as this server has left it
  std::string torn_path_;
  std::uint64_t torn_bytes_ = 0;

  std::optional<Compaction> compaction_;
  std::size_t committed_since_slice_ = 0;
  std::optional<Instant> retry_at_;
  Duration retry_delay_ = first_retry;
  std::future<void> closing_;
};

}  // namespace ae::resp
