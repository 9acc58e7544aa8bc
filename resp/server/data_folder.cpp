#include "resp/server/data_folder.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>
#include <stdexcept>
#include <string>

namespace ae::resp {
namespace {

namespace fs = std::filesystem;

// Redis 7 moves the file into a folder of its own, and lists it there in a manifest.
std::optional<fs::path> folder_of_redis_for(const fs::path& file) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{file.parent_path(), ignored}) {
    if (exists(entry.path() / file.filename() += ".manifest", ignored)) return entry.path();
  }
  return std::nullopt;
}

// What earlier servers saved when they found the file replaced.
std::set<fs::path> rescued_from(const fs::path& file) {
  const std::string start = file.filename().string() + ".rescued-";
  std::set<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{file.parent_path(), ignored}) {
    if (entry.path().filename().string().starts_with(start)) found.insert(entry.path());
  }
  return found;
}

}  // namespace

void report_unloaded_data(const fs::path& folder, const fs::path& file, bool loads_file,
                          const Log& log) {
  std::error_code ignored;  // opening the file will report it
  if (const auto redis = folder_of_redis_for(file)) {
    if (loads_file && !exists(file, ignored)) {
      throw std::runtime_error(fmt::format(
          "{0} is missing, and Redis keeps this folder's data in {1}. Go on with Redis; or stop "
          "it, and join the files that its manifest lists, in order, into {0}; or, to start "
          "empty, choose another --dir",
          file.string(), redis->string()));
    }
    log(fmt::format("Found Redis's append-only files in {}, and did not load them",
                    redis->string()));
  }
  if (const fs::path snapshot = folder / "dump.rdb"; exists(snapshot, ignored)) {
    log(fmt::format("Found {}, and did not load it: ae-server cannot read Redis's snapshots",
                    snapshot.string()));
  }
  for (const fs::path& rescued : rescued_from(file)) {
    log(fmt::format("Found {}, and did not load it. It may hold acknowledged writes that {} lacks",
                    rescued.string(), file.string()));
  }
  if (!loads_file && exists(file, ignored)) {
    log(fmt::format(
        "Found {}, and did not load it. To load it and keep new writes, add --appendonly yes",
        file.string()));
  }
}

}  // namespace ae::resp
