// A spawned program's files. It makes these calls itself, once they have been allowed here.
#include <sys/syscall.h>

#include <algorithm>

#include "sim_poller/spawn/spawned.hpp"

namespace ae::sim {
namespace {

namespace fs = std::filesystem;
using libc::FileKind;

bool keeps_nothing(std::string_view path) {
  constexpr std::array<std::string_view, 5> devices{"/dev/null", "/dev/zero", "/dev/stdout",
                                                    "/dev/stderr", "/dev/urandom"};
  return std::ranges::contains(devices, path) ||
         (path.starts_with("/proc/self/") && path.ends_with("/comm"));
}

}  // namespace

Spawned::Answer Spawned::file_call(GuestCall& call) {
  const int fd = call.integer(0);
  switch (call.number()) {
    case libc::may_change: return in_linux_form(may_change(call));
    case libc::file_opened: return in_linux_form(adopt_file(call));
    case libc::file_write: call.returns(1, 0); return in_linux_form(write_file(fd, call.text(1)));
    case SYS_fsync: return in_linux_form(sync_file(fd));
    case SYS_ftruncate: {
      const OpenFile& open = open_files_.at(fd);
      if (open.file) open.file->only_appended = false;
      if (call.value(1) < 0) return 0;  // by O_TRUNC
      stage_.note(actor_, [&] {
        return "truncate " + name_for(open.path) + " to " + std::to_string(call.value(1)) + " B";
      });
      return 0;
    }
    case libc::make_room:
      if (find(fd) != nullptr) release(fd);
      open_files_.erase(fd);
      return 0;
    default: return std::nullopt;
  }
}

fs::path Spawned::link_to(int fd) const {
  const std::string process = "/proc/" + std::to_string(child_->pid());
  return fd == AT_FDCWD ? process + "/cwd" : process + "/fd/" + std::to_string(fd);
}

std::string Spawned::name_for(const fs::path& path) const {
  constexpr std::size_t longest = 200;
  const fs::path name = folder_.holds(path) ? path.lexically_relative(folder_.path()) : path;
  return '"' + printable(name.string(), longest) + '"';
}

// `disk_error` is what the call gives if the disk fails, or nothing if it cannot.
Result<> Spawned::enter_to_change_files(std::errc disk_error) {
  count_call();
  // One start is enough to disrupt, or the restarts that it is allowed would all go on that.
  const bool is_starting = !is_up();
  may_disrupt_start_ = !start_was_disrupted_;
  Result<> entered = enter();
  if (entered && disk_error != std::errc{} && disk_fails()) entered = disk_error;
  may_disrupt_start_ = false;
  start_was_disrupted_ |= is_starting && !entered;
  return entered;
}

Result<> Spawned::may_change(GuestCall& call) {
  const long number = call.value(0);
  if (number == SYS_open && keeps_nothing(call.text(2))) return {};
  std::string text = name_of_call(number);
  bool is_inside = true;
  for (const std::size_t index : {2U, 4U}) {
    if (index == 4 && call.text(index).empty()) break;
    std::error_code error;
    const fs::path path =
        weakly_canonical(link_to(call.integer(index - 1)) / call.text(index), error);
    if (error) return std::errc{error.value()};
    if (number == SYS_truncate && is_regular_file(path) && folder_.holds(path)) {
      folder_.file_at(path)->only_appended = false;
    }
    is_inside = is_inside && folder_.holds(path);
    text += (index == 2 ? " " : " to ") + name_for(path);
  }
  if (!is_inside) {
    note_refusal(text + " outside its folder");
    return std::errc::read_only_file_system;
  }
  const auto entered =
      enter_to_change_files(number == SYS_rename ? std::errc::io_error : std::errc{});
  return noted(entered, [&] { return text; });
}

Result<int> Spawned::adopt_file(GuestCall& call) {
  const int opened = call.integer(0);
  const int flags = call.integer(1);
  auto* const kind = call.object<FileKind>(2);
  if (opened < first_descriptor || kind == nullptr) return std::errc::invalid_argument;
  int fd = opened;
  while (find(fd) != nullptr) ++fd;
  if (fd >= options_.descriptor_limit) return std::errc::too_many_files_open;
  install_at(fd, {Entry::Kind::real_file});

  const fs::path link = link_to(opened);
  const fs::path path = read_symlink(link);
  *kind = path == "/dev/urandom" || path == "/dev/random" ? FileKind::entropy : FileKind::outside;
  if (folder_.holds(path)) {
    *kind = (flags & O_DSYNC) != 0 ? FileKind::kept_in_sync : FileKind::kept;
    open_files_[fd] = {path, is_regular_file(link) ? folder_.file_at(link) : nullptr,
                       (flags & O_APPEND) != 0};
  }
  return fd;
}

Result<std::size_t> Spawned::write_file(int fd, std::string_view bytes) {
  const OpenFile& open = open_files_.at(fd);
  const auto call = [&] { return "write " + name_for(open.path.filename()); };
  if (const auto entered = enter_to_change_files(std::errc::no_space_on_device); !entered) {
    return noted<std::size_t>(entered.error(), call);
  }
  if (open.file && !open.appends) open.file->only_appended = false;
  const auto cut =
      bytes.size() > 1 ? stage_.chance(Fault::short_write, actor_, bytes.size() - 1) : std::nullopt;
  bytes = bytes.substr(0, cut.value_or(bytes.size()));
  return noted<std::size_t>(bytes.size(), call, bytes);
}

Result<> Spawned::sync_file(int fd) {
  const OpenFile& open = open_files_.at(fd);
  const Result<> entered = enter_to_change_files(std::errc::io_error);
  if (entered) open.file ? Folder::sync(*open.file) : folder_.sync_directory(open.path);
  return noted(entered,
               [&] { return "sync " + name_for(open.file ? open.path.filename() : open.path); });
}

}  // namespace ae::sim
