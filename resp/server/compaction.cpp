#include "resp/server/compaction.hpp"

#include <utility>

namespace ae::resp {
namespace {

// So that no sync, and least of all the last, has much to wait for.
constexpr std::uint64_t most_unsynced = std::uint64_t{1} << 20U;

std::string draft_of(const std::string& target) { return target + ".compacting"; }

}  // namespace

Compaction::Compaction(Environment& environment, Store& store, std::string target,
                       const DiskFile& model)
    : environment_(environment), store_(store), target_(std::move(target)) {
  remove_draft(environment_, target_);
  draft_.emplace(environment_, draft_of(target_));
  // The lock goes with the file, so that there is no moment at which a second server could start.
  if (!draft_->try_lock() || draft_->status().size > 0) {
    throw DiskError{"another program is using " + draft_->path()};
  }
  // Some file systems have no permissions, and on the others the draft stays private.
  static_cast<void>(environment_.copy_access(model.fd(), draft_->fd()));
  store_.snapshot = std::make_unique<Snapshot>();
}

Compaction::~Compaction() {
  store_.snapshot.reset();
  if (draft_) static_cast<void>(environment_.unlink(draft_->path()));
}

void Compaction::remove_draft(Environment& environment, const std::string& target) {
  static_cast<void>(environment.unlink(draft_of(target)));
}

bool Compaction::advance(std::size_t bytes) {
  Snapshot& snapshot = *store_.snapshot;
  snapshot.copy_some(store_.databases, bytes);
  const std::string_view slice = snapshot.journal().unwritten().view();
  draft_->append(slice);
  size_ += slice.size();
  snapshot.journal().mark_written();
  if (snapshot.is_complete() || size_ - synced_ >= most_unsynced) {
    draft_->sync();
    synced_ = size_;
  }
  return snapshot.is_complete();
}

DiskFile Compaction::finish() {
  draft_->rename(target_);
  store_.journal = std::move(store_.snapshot->journal());
  return *std::exchange(draft_, std::nullopt);
}

}  // namespace ae::resp
