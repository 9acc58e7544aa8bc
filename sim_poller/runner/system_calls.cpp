// A process's system calls: its own descriptor numbers, the faults of a host, and the timeline.
#include <algorithm>
#include <utility>

#include "sim_poller/runner/process.hpp"

namespace ae::sim {
namespace {

constexpr std::uint64_t most_calls_when_dead = 10'000;

}  // namespace

void Process::made_progress() {
  ++stage_.progress;
  idle_calls_ = 0;
}

// Time stands still between two waits, so a call that is retried there is retried for ever.
void Process::count_call() {
  if (running_ == nullptr) return;
  if (++idle_calls_ < (state_ == State::dead ? most_calls_when_dead : most_idle_calls_)) return;
  idle_calls_ = 0;
  stage_.fail(actor_, Diagnosis::busy_loop,
              actor_.name + " repeats a system call without returning to its loop");
  throw Abandoned{};
}

// A crash throws nothing, since the call may come from a destructor. The code runs on instead, with
// every call failing and having no effect, until it returns to the loop.
Result<> Process::enter() {
  if (state_ != State::dead && may_be_disrupted()) {
    if (const auto kept = stage_.chance(Fault::crash, actor_)) crash(*kept);
  }
  return state_ == State::dead ? std::errc::io_error : std::errc{};
}

Result<Process::Entry*> Process::enter(int fd) {
  if (const auto alive = enter(); !alive) return alive.error();
  if (Entry* entry = find(fd)) return entry;
  return std::errc::bad_file_descriptor;
}

Result<> Process::enter_to_open(int count) {
  count_call();
  if (const auto alive = enter(); !alive) return alive;
  return room_for(count);
}

// A program that cannot open what it starts with has nothing to be tested on.
Result<> Process::room_for(int count) {
  if (state_ == State::up && stage_.chance(Fault::no_descriptors, actor_)) {
    ++stage_.disruptions;
    return std::errc::too_many_files_open;
  }
  const bool fits = first_descriptor + open_ + count <= options_.descriptor_limit;
  return fits ? std::errc{} : std::errc::too_many_files_open;
}

Process::Entry* Process::find(int fd) {
  const auto index = static_cast<std::size_t>(fd);
  const bool is_open = index < entries_.size() && entries_[index].kind != Entry::Kind::closed;
  return is_open ? &entries_[index] : nullptr;
}

int Process::install(Entry entry) {
  while (find(lowest_free_) != nullptr) ++lowest_free_;
  install_at(lowest_free_, std::move(entry));
  return lowest_free_++;
}

void Process::install_at(int fd, Entry entry) {
  const auto index = static_cast<std::size_t>(fd);
  if (index >= entries_.size()) entries_.resize(index + 1);
  entries_[index] = std::move(entry);
  ++open_;
}

Result<FdPair> Process::install(const char* call, Result<FdPair> ends) {
  if (!ends) return noted(ends, [call] { return call; });
  const FdPair pair{install({Entry::Kind::plain, ends->first}),
                    install({Entry::Kind::plain, ends->second})};
  stage_.note(actor_, [&] { return call + on(" ->", pair.first) + on(",", pair.second); });
  return pair;
}

void Process::release(int fd) {
  Entry entry = std::exchange(*find(fd), {});
  if (entry.socket) {
    if (entry.resets_on_close) entry.socket.reset();
    entry.socket.close();
  } else if (entry.kind != Entry::Kind::real_file) {
    stage_.kernel.close(entry.kernel_fd).or_throw("closing a descriptor");
  }
  if (entry.kind == Entry::Kind::epoll) {
    for (Entry& member : entries_) {
      std::erase_if(member.watches, [&](const Watch& in) { return in.set == entry.kernel_fd; });
    }
  }
  --open_;
  lowest_free_ = std::min(lowest_free_, fd);
  if (entry.kind != Entry::Kind::real_file) ++stage_.progress;
}

bool Process::disk_fails() {
  if (!may_be_disrupted() || !stage_.chance(Fault::disk_error, actor_)) return false;
  ++stage_.disruptions;
  may_give_up_ = true;
  return true;
}

Instant Process::monotonic_time() {
  if (state_ != State::dead) count_call();
  return stage_.now();
}

Instant Process::wall_time() {
  if (state_ != State::dead) count_call();
  return stage_.kernel.wall_time();
}

Result<FdPair> Process::pipe() {
  const auto room = enter_to_open(2);
  return install("pipe", room ? stage_.kernel.pipe() : room.error());
}

Result<FdPair> Process::socket_pair() {
  const auto room = enter_to_open(2);
  return install("socket_pair", room ? stage_.kernel.socket_pair() : room.error());
}

Result<int> Process::listen(Endpoint endpoint, int backlog) {
  const auto room = enter_to_open(1);
  const auto fd = room ? stage_.kernel.listen(endpoint, backlog) : room.error();
  return noted(fd ? install({Entry::Kind::listener, *fd}) : fd,
               [&] { return "listen " + std::to_string(endpoint.port); });
}

Result<int> Process::connect(Endpoint endpoint) {
  const auto call = [&] { return "connect " + std::to_string(endpoint.port); };
  const auto room = enter_to_open(1);
  const auto fd = room ? stage_.kernel.socket(Family::ipv4) : room.error();
  if (!fd) return noted(fd, call);
  const Socket socket =
      Socket::connect(stage_, actor_, Socket::Owner::process, *fd, Address::ipv4(endpoint))
          .or_throw("connecting");
  return noted<int>(install({Entry::Kind::plain, *fd, socket}), call);
}

Result<int> Process::accept(int listener) {
  const auto room = enter_to_open(1);
  const Entry* entry = find(listener);
  const auto accepted =
      !room              ? room.error()
      : entry == nullptr ? std::errc::bad_file_descriptor
                         : Socket::accept(stage_, actor_, Socket::Owner::process, entry->kernel_fd);
  if (accepted.error() == would_block) return would_block;  // too common to be worth a line
  const auto call = [] { return "accept"; };
  if (!accepted) return noted<int>(accepted.error(), call);
  Socket socket = *accepted;
  if (entry->no_delay) socket.set_no_delay();
  return noted<int>(install({Entry::Kind::plain, socket.fd(), socket}), call);
}

Result<std::uint16_t> Process::local_port(int fd) {
  const auto entry = enter(fd);
  return entry ? stage_.kernel.local_port((*entry)->kernel_fd) : entry.error();
}

Result<Endpoint> Process::peer(int fd) {
  const auto entry = enter(fd);
  return entry ? stage_.kernel.peer((*entry)->kernel_fd) : entry.error();
}

Result<> Process::take_error(int fd) {
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  Entry& open = **entry;
  return noted(open.socket ? open.socket.take_error() : stage_.kernel.take_error(open.kernel_fd),
               [fd] { return on("take_error", fd); });
}

Result<> Process::set_no_delay(int fd) {
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  if ((*entry)->socket) (*entry)->socket.set_no_delay();
  (*entry)->no_delay = true;
  return stage_.kernel.set_no_delay((*entry)->kernel_fd);
}

Result<std::size_t> Process::input(int fd, std::span<char> buffer, bool sockets_only) {
  count_call();
  const auto entry = enter(fd);
  Kernel& kernel = stage_.kernel;
  const auto count = !entry             ? entry.error()
                     : (*entry)->socket ? (*entry)->socket.read(buffer)
                     : sockets_only     ? kernel.receive((*entry)->kernel_fd, buffer)
                                        : kernel.read((*entry)->kernel_fd, buffer);
  if (count.error() == would_block) return count;
  return noted(count, [fd] { return on("read", fd); }, {buffer.data(), count ? *count : 0});
}

Result<std::size_t> Process::output(int fd, std::string_view bytes, bool sockets_only) {
  count_call();
  const auto count = [&]() -> Result<std::size_t> {
    const auto entry = enter(fd);
    if (!entry) return entry.error();
    Entry& open = **entry;
    if (open.socket) return open.socket.write(bytes);
    if (sockets_only) return stage_.kernel.send(open.kernel_fd, bytes);
    const bool is_file = open.kind == Entry::Kind::disk_file;
    if (is_file && disk_fails()) return std::errc::no_space_on_device;
    const auto cut = is_file && bytes.size() > 1
                         ? stage_.chance(Fault::short_write, actor_, bytes.size() - 1)
                         : std::nullopt;
    return stage_.kernel.write(open.kernel_fd, bytes.substr(0, cut.value_or(bytes.size())));
  }();
  return noted(count, [fd] { return on("write", fd); }, bytes.substr(0, count ? *count : 0));
}

Result<std::size_t> Process::read(int fd, std::span<char> to) { return input(fd, to, false); }
Result<std::size_t> Process::receive(int fd, std::span<char> to) { return input(fd, to, true); }
Result<std::size_t> Process::write(int fd, std::string_view from) {
  return output(fd, from, false);
}
Result<std::size_t> Process::send(int fd, std::string_view from) { return output(fd, from, true); }

Result<> Process::shutdown(int fd, Shutdown how) {
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  if ((*entry)->socket && how != Shutdown::read) (*entry)->socket.flush();
  return noted(stage_.kernel.shutdown((*entry)->kernel_fd, how),
               [fd] { return on("shutdown", fd); });
}

Result<> Process::close(int fd) {
  const auto entry = enter(fd);
  if (entry.error() == std::errc::bad_file_descriptor && fd >= first_descriptor) {
    stage_.fail(actor_, Diagnosis::closed_twice,
                actor_.name + on(" closed", fd) + ", which is not open and could be another's");
  }
  if (!entry) return entry.error();
  stage_.note(actor_, [fd] { return on("close", fd); });
  // A loop that is about to be destroyed will not poll again.
  if (state_ == State::up && loop_ != nullptr && loop_->watched(fd) != Mask::none) {
    stage_.fail(actor_, Diagnosis::closed_while_registered,
                actor_.name + on(" closed", fd) + " while its loop watches it: unwatch it first");
  }
  release(fd);
  return {};
}

Result<int> Process::open(const std::string& path, OpenMode mode) {
  const auto room = enter_to_open(1);
  const auto fd = room ? stage_.kernel.open(path, mode) : room.error();
  if (fd && mode != OpenMode::read) written_files_.insert(path);
  return noted(fd ? install({Entry::Kind::disk_file, *fd}) : fd,
               [&] { return "open " + in_quotes(path); });
}

Result<> Process::sync(int fd) {
  count_call();
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  const bool fails = (*entry)->kind == Entry::Kind::disk_file && disk_fails();
  return noted(fails ? std::errc::io_error : stage_.kernel.sync((*entry)->kernel_fd),
               [fd] { return on("sync", fd); });
}

Result<> Process::truncate(int fd, std::uint64_t size) {
  count_call();
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  return noted(stage_.kernel.truncate((*entry)->kernel_fd, size),
               [&] { return on("truncate", fd) + " to " + std::to_string(size) + " B"; });
}

Result<> Process::lock(int fd) {
  count_call();
  const auto entry = enter(fd);
  if (!entry) return entry.error();
  return noted(stage_.kernel.lock((*entry)->kernel_fd), [fd] { return on("lock", fd); });
}

Result<> Process::sync_directory(const std::string& path) {
  count_call();
  if (const auto alive = enter(); !alive) return alive;
  return noted(disk_fails() ? std::errc::io_error : stage_.kernel.sync_directory(path),
               [&] { return "sync_directory " + in_quotes(path); });
}

Result<> Process::rename(const std::string& from, const std::string& to) {
  count_call();
  if (const auto alive = enter(); !alive) return alive;
  const auto renamed = disk_fails() ? std::errc::io_error : stage_.kernel.rename(from, to);
  if (renamed) written_files_.insert({from, to});
  return noted(renamed, [&] { return "rename " + in_quotes(from) + " to " + in_quotes(to); });
}

Result<> Process::unlink(const std::string& path) {
  count_call();
  if (const auto alive = enter(); !alive) return alive;
  const auto unlinked = stage_.kernel.unlink(path);
  if (unlinked) written_files_.insert(path);
  return noted(unlinked, [&] { return "unlink " + in_quotes(path); });
}

Result<FileStatus> Process::file_status(int fd) {
  count_call();
  const auto entry = enter(fd);
  return entry ? stage_.kernel.file_status((*entry)->kernel_fd) : entry.error();
}

Result<FileStatus> Process::path_status(const std::string& path) {
  count_call();
  const auto alive = enter();
  return alive ? stage_.kernel.path_status(path) : alive.error();
}

Result<std::string> Process::real_path(const std::string& path) {
  count_call();
  const auto alive = enter();
  return alive ? stage_.kernel.real_path(path) : alive.error();
}

Result<> Process::copy_access(int from, int to) {
  count_call();
  const auto source = enter(from);
  if (!source) return source.error();
  const Entry* target = find(to);
  if (target == nullptr) return std::errc::bad_file_descriptor;
  return stage_.kernel.copy_access((*source)->kernel_fd, target->kernel_fd);
}

}  // namespace ae::sim
