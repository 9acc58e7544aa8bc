// What must hold of the kernel's tables between any two calls.
#include <algorithm>
#include <stdexcept>

#include "ae/invariant.hpp"
#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error{std::string{"a kernel invariant is broken: "} + claim};
}

}  // namespace

// A check takes time in proportion to the files, so a large kernel is checked less often.
void Kernel::check_invariants_now_and_then() {
  if (!is_debug_build || ++calls_unchecked_ < files_.size()) return;
  calls_unchecked_ = 0;
  check_invariants();
}

void Kernel::check_invariants() const {
  std::vector<int> owners(files_.size());
  const auto own = [&](FileId id, bool is_in_use) {
    require(std::holds_alternative<std::monostate>(file(id).object) != is_in_use,
            "a file is empty exactly when it is on the unused list");
    ++owners[static_cast<std::size_t>(id)];
  };
  for (const FileId id : descriptors_) {
    if (id != FileId::none) own(id, true);
  }
  for (const FileId id : unused_files_) own(id, false);
  std::size_t candidates = 0;
  std::size_t queued = 0;
  std::size_t alarms = 0;
  for (std::size_t index = 0; index < files_.size(); ++index) {
    const File& each = files_[index];
    check_file(static_cast<FileId>(index));
    if (const auto* socket = std::get_if<Listener>(&each.object)) {
      for (const FileId id : socket->waiting) own(id, true);
    }
    if (const auto* set = std::get_if<Queue>(&each.object)) candidates += set->candidates.size();
    for (const Interest& interest : each.interests) queued += interest.queued ? 1 : 0;
    alarms += each.alarm ? 1U : 0U;
  }
  require(std::ranges::count(owners, 1) == std::ssize(owners),
          "each file has one descriptor, or waits to be accepted, or is unused");
  require(candidates == queued, "each queued interest is a candidate once");

  for (const auto& [time, scheduled] : scheduled_) {
    if (scheduled.alarm_of == FileId::none) continue;
    require(file(scheduled.alarm_of).alarm == time, "a scheduled alarm is known to its file");
    --alarms;
  }
  require(alarms == 0, "each alarm is scheduled once");
  for (int fd = options_.first_descriptor; fd < lowest_free_; ++fd) {
    require(is_open(fd), "no descriptor below the lowest free one is free");
  }
}

void Kernel::check_file(FileId id) const {
  for (const Interest& interest : file(id).interests) {
    require(std::holds_alternative<Queue>(file(interest.queue).object),
            "an interest belongs to an open queue");
  }
  if (const auto* end = std::get_if<Stream>(&file(id).object)) {
    require(end->inbox.size() <= end->capacity, "a buffer holds no more than its capacity");
    require(std::ranges::count(kept_out_, id) == (end->phase == Stream::Phase::kept_out ? 1 : 0),
            "a connect is listed exactly while a backlog keeps it out");
    if (end->peer == FileId::none) return;
    const auto* peer = std::get_if<Stream>(&file(end->peer).object);
    require(peer != nullptr && peer->peer == id, "the two ends of a stream name each other");
  } else if (const auto* socket = std::get_if<Listener>(&file(id).object)) {
    require(std::ranges::count(bound_, id) == (socket->is_bound ? 1 : 0),
            "a socket is listed exactly while it is bound");
  } else if (const auto* set = std::get_if<Queue>(&file(id).object)) {
    for (const Queue::Member member : set->candidates) {
      const auto is_queued_here = [&](const Interest& interest) {
        return interest.queue == id && interest.filter == member.filter && interest.queued;
      };
      require(std::ranges::any_of(file(member.file).interests, is_queued_here),
              "each candidate has a queued interest");
    }
  }
}

}  // namespace ae::sim
