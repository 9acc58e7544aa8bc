// Time, waiting and the descriptor table.
#include "sim_poller/kernel.hpp"

#include <algorithm>
#include <utility>

namespace ae::sim {
namespace {

// A longer timeout counts as none, which keeps the clocks far from overflow.
constexpr std::chrono::years longest_timeout{100};

}  // namespace

Kernel::Kernel(Options options)
    : options_(options),
      random_(options.seed),
      now_(options.monotonic_start),
      wall_offset_(options.wall_start - options.monotonic_start),
      lowest_free_(options.first_descriptor) {}

void Kernel::schedule(Duration delay, std::function<void(Kernel&)> event) {
  scheduled_.emplace(now_ + Delay{delay}, Scheduled{std::move(event)});
}

// A file has at most one alarm. One that is withdrawn leaves nothing for a wait to jump to.
void Kernel::set_alarm(FileId id, std::optional<Instant> when) {
  if (const auto previous = std::exchange(file(id).alarm, when)) {
    auto entry = scheduled_.lower_bound(*previous);
    while (entry->second.alarm_of != id) ++entry;
    scheduled_.erase(entry);
  }
  if (when) scheduled_.emplace(*when, Scheduled{{}, id});
}

void Kernel::ring_alarm(FileId id) {
  file(id).alarm.reset();
  if (std::holds_alternative<Timer>(file(id).object)) {
    notify(id, Events::in);
  } else if (stream(id).phase == Stream::Phase::on_its_way) {
    knock(id, /*ignores_backlog=*/false);
  } else {
    give_up_connecting(id, std::errc::timed_out);
  }
}

bool Kernel::run_next_event(Instant limit) {
  if (scheduled_.empty() || scheduled_.begin()->first > limit) return false;
  const auto next = scheduled_.extract(scheduled_.begin());
  now_ = std::max(now_, next.key());
  if (const FileId id = next.mapped().alarm_of; id != FileId::none) {
    ring_alarm(id);
  } else {
    next.mapped().event(*this);
  }
  return true;
}

void Kernel::sleep(Duration duration) {
  const Instant end = now_ + Delay{duration};
  while (run_next_event(end)) {
  }
  now_ = std::max(now_, end);
}

Result<> Kernel::admit(Call call) {
  return supervisor_ == nullptr ? Result<>{} : supervisor_->admit(call);
}

Result<int> Kernel::wait(Timeout timeout, const std::function<Result<Collected>()>& collect) {
  const auto end_with = [this](WaitEnd end, Result<int> result) {
    if (supervisor_ != nullptr) supervisor_->wait_ended(end);
    return result;
  };
  check_invariants_now_and_then();
  if (supervisor_ != nullptr) supervisor_->wait_began(timeout);
  if (const auto admitted = admit(Call::wait); !admitted) {
    return end_with(WaitEnd::failed, admitted.error());
  }

  if (timeout && timeout->count() < 0)
    return end_with(WaitEnd::failed, std::errc::invalid_argument);

  const bool bounded = timeout && *timeout <= longest_timeout;
  const Instant deadline = now_ + (bounded ? *timeout : longest_timeout);
  do {
    const auto found = collect();
    if (!found) return end_with(WaitEnd::failed, found.error());
    if (found->count > 0) {
      return end_with(found->more ? WaitEnd::ready_with_more : WaitEnd::ready, found->count);
    }
    if (now_ < deadline && std::exchange(signal_pending_, false)) {
      return end_with(WaitEnd::interrupted, std::errc::interrupted);
    }
  } while (run_next_event(deadline));

  if (!bounded) {
    // A supervisor that wants the program to go on answers with a signal.
    const auto outcome = end_with(WaitEnd::forever, blocks_forever);
    return std::exchange(signal_pending_, false) ? std::errc::interrupted : outcome;
  }
  now_ = std::max(now_, deadline);
  return end_with(WaitEnd::timed_out, 0);
}

FileId Kernel::id_of(int fd) const {
  const auto index = static_cast<std::size_t>(fd);
  return index < descriptors_.size() ? descriptors_[index] : FileId::none;
}

FileId Kernel::create(File created) {
  if (unused_files_.empty()) {
    files_.push_back(std::move(created));
    return static_cast<FileId>(files_.size() - 1);
  }
  const FileId id = unused_files_.back();
  unused_files_.pop_back();
  file(id) = std::move(created);
  return id;
}

bool Kernel::has_free_descriptors(int count) const {
  for (int fd = lowest_free_; count > 0 && fd < options_.descriptor_limit; ++fd) {
    if (!is_open(fd)) --count;
  }
  return count == 0;
}

int Kernel::assign_descriptor(FileId id) {
  while (is_open(lowest_free_)) ++lowest_free_;
  const auto index = static_cast<std::size_t>(lowest_free_);
  if (index >= descriptors_.size()) descriptors_.resize(index + 1, FileId::none);
  descriptors_[index] = id;
  return lowest_free_++;
}

Result<int> Kernel::open_new(File created) {
  if (!has_free_descriptors(1)) return std::errc::too_many_files_open;
  return assign_descriptor(create(std::move(created)));
}

Result<> Kernel::close(int fd) {
  const FileId id = id_of(fd);
  if (id == FileId::none) return std::errc::bad_file_descriptor;
  descriptors_[static_cast<std::size_t>(fd)] = FileId::none;
  if (fd >= options_.first_descriptor) lowest_free_ = std::min(lowest_free_, fd);
  release(id);
  check_invariants_now_and_then();
  return {};
}

void Kernel::release(FileId id) {
  set_alarm(id, std::nullopt);
  while (!file(id).interests.empty()) {
    const Interest last = file(id).interests.back();
    static_cast<void>(forget_interest(last.queue, {id, last.filter}));
  }
  auto closing = std::exchange(file(id).object, {});
  if (auto* end = std::get_if<Stream>(&closing)) {
    std::erase(kept_out_, id);
    disconnect(*end);
  } else if (const auto* socket = std::get_if<Listener>(&closing)) {
    stop_listening(id, *socket);
  } else if (std::holds_alternative<Queue>(closing)) {
    for (File& member : files_) {
      std::erase_if(member.interests, [id](const Interest& in) { return in.queue == id; });
    }
  }
  unused_files_.push_back(id);
}

Result<> Kernel::renumber(int fd, int free_number) {
  if (!is_open(fd) || free_number < 0 || free_number >= options_.descriptor_limit) {
    return std::errc::bad_file_descriptor;
  }
  if (is_open(free_number)) return std::errc::device_or_resource_busy;
  const auto index = static_cast<std::size_t>(free_number);
  if (index >= descriptors_.size()) descriptors_.resize(index + 1, FileId::none);
  std::swap(descriptors_[index], descriptors_[static_cast<std::size_t>(fd)]);
  if (fd >= options_.first_descriptor) lowest_free_ = std::min(lowest_free_, fd);
  return {};
}

Result<> Kernel::set_close_on_exec(int fd, bool close_on_exec) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  file(id_of(fd)).close_on_exec = close_on_exec;
  return {};
}

Result<bool> Kernel::close_on_exec(int fd) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  return file(id_of(fd)).close_on_exec;
}

Result<> Kernel::set_non_blocking(int fd, bool non_blocking) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  file(id_of(fd)).non_blocking = non_blocking;
  return {};
}

Result<bool> Kernel::non_blocking(int fd) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  return file(id_of(fd)).non_blocking;
}

std::vector<int> Kernel::open_descriptors() const {
  std::vector<int> open;
  for (int fd = 0; fd < std::ssize(descriptors_); ++fd) {
    if (is_open(fd)) open.push_back(fd);
  }
  return open;
}

}  // namespace ae::sim
