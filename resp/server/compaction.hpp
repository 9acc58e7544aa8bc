#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "resp/server/disk_file.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

// Writes a snapshot of the store into a draft, which takes the name `target` only once all of it is
// on the disk. Until then a failure or a crash costs nothing but the draft.
//
// Each call may throw DiskError or std::bad_alloc.
class Compaction {
 public:
  // The draft gets the permissions of `model`.
  Compaction(Environment& environment, Store& store, std::string target, const DiskFile& model);
  Compaction(const Compaction&) = delete;
  Compaction& operator=(const Compaction&) = delete;
  ~Compaction();

  static void remove_draft(Environment& environment, const std::string& target);

  // Copies about `bytes` of keys. True once the draft is complete and synced.
  bool advance(std::size_t bytes);

  // Renames the complete draft, and has the store's journal go on from its end. The caller must
  // sync the folder before it acknowledges anything more.
  DiskFile finish();

 private:
  Environment& environment_;
  Store& store_;
  std::string target_;
  std::optional<DiskFile> draft_;
  std::uint64_t size_ = 0;
  std::uint64_t synced_ = 0;
};

}  // namespace ae::resp
