// Files are real. The runner is told of each change first, so that it can refuse one outside the
// program's folder, inject a fault, and later undo what was never synced.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "sim_poller/libc/guest/guest.hpp"

// Null in a program that lacks AddressSanitizer.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_storeN(void* bytes,
                                                                        std::size_t size);

namespace ae::sim::libc {
namespace {

constexpr int standard_streams = 3;

std::array<FileKind, most_descriptors> kinds{};

FileKind kind_of(int fd) {
  if (fd < standard_streams || fd >= most_descriptors) return FileKind::outside;
  return kinds[static_cast<std::size_t>(fd)];
}

bool is_kept(int fd) {
  return kind_of(fd) == FileKind::kept || kind_of(fd) == FileKind::kept_in_sync;
}

// Linux has given out a number that is free among the real descriptors. The runner knows the
// simulated ones too, and may name a higher one.
long adopt(long opened) {
  if (opened < standard_streams) return opened;
  FileKind kind{};
  const long flags = natively(SYS_fcntl, opened, F_GETFL);
  long number = ask(file_opened, opened, flags, returned(&kind, sizeof kind));
  if (number != opened) {
    const bool closes_on_exec = natively(SYS_fcntl, opened, F_GETFD) == FD_CLOEXEC;
    if (number >= 0 && natively(SYS_dup3, opened, number, closes_on_exec ? O_CLOEXEC : 0) < 0) {
      ask(make_room, number);
      number = -EMFILE;
    }
    natively(SYS_close, opened);
  }
  if (number >= 0) kinds[static_cast<std::size_t>(number)] = kind;
  return number;
}

void forget(int fd) {
  if (fd < standard_streams || fd >= most_descriptors) return;
  kinds[static_cast<std::size_t>(fd)] = FileKind::none;
  ask(make_room, fd);
}

long open(int folder, const char* path, int flags, long mode) {
  if ((flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) != 0) {
    const long allowed = ask(may_change, SYS_open, folder, text(path));
    if (allowed < 0) return allowed;
  }
  const long fd = adopt(natively(SYS_openat, folder, path, flags, mode));
  if (fd >= 0 && (flags & O_TRUNC) != 0 && is_kept(static_cast<int>(fd)))
    ask(SYS_ftruncate, fd, -1);
  return fd;
}

// ---- Calls that name a path ---------------------------------------------------------------------

// Where the paths that a call changes are among its arguments. Each may follow a folder.
struct Change {
  long number;
  long plain_number;  // of its oldest spelling
  bool has_folders;
  std::size_t path;
  std::size_t second_path = 0;
};

constexpr auto changes = std::to_array<Change>({
    {SYS_mkdir, SYS_mkdir, false, 0},
    {SYS_mkdirat, SYS_mkdir, true, 1},
    {SYS_unlink, SYS_unlink, false, 0},
    {SYS_unlinkat, SYS_unlink, true, 1},
    {SYS_rename, SYS_rename, false, 0, 1},
    {SYS_renameat, SYS_rename, true, 1, 3},
    {SYS_renameat2, SYS_rename, true, 1, 3},
    {SYS_rmdir, SYS_rmdir, false, 0},
    {SYS_link, SYS_link, false, 0, 1},
    {SYS_linkat, SYS_link, true, 1, 3},
    {SYS_symlink, SYS_symlink, false, 1},
    {SYS_symlinkat, SYS_symlink, true, 2},
    {SYS_chmod, SYS_chmod, false, 0},
    {SYS_fchmodat, SYS_chmod, true, 1},
    {SYS_chown, SYS_chown, false, 0},
    {SYS_fchownat, SYS_chown, true, 1},
    {SYS_truncate, SYS_truncate, false, 0},
    {SYS_utimensat, SYS_utimensat, true, 1},
});

long change(const Trap& trap, const Change& how) {
  const auto folder = [&](std::size_t path) {
    return how.has_folders && path > 0 ? trap.integer(path - 1) : AT_FDCWD;
  };
  const char* const second = how.second_path == 0 ? nullptr : trap.pointer(how.second_path);
  const long allowed = ask(may_change, how.plain_number, folder(how.path),
                           text(trap.pointer(how.path)), folder(how.second_path), text(second));
  return allowed < 0 ? allowed : trap.pass();
}

// ---- Calls on a real descriptor -----------------------------------------------------------------

// A negative `offset` is the file's own.
long write_kept(int fd, std::span<const iovec> parts, long offset) {
  long written = 0;
  for (const iovec& part : parts) {
    for (std::size_t done = 0; done < part.iov_len;) {
      const char* const bytes = static_cast<const char*>(part.iov_base) + done;
      const std::size_t size = std::min(part.iov_len - done, largest_transfer);
      long count = ask(file_write, fd, given(bytes, size));
      if (count > 0) {
        count = natively(offset < 0 ? SYS_write : SYS_pwrite64, fd, bytes, count, offset + written);
      }
      if (count > 0 && kind_of(fd) == FileKind::kept_in_sync && ask(SYS_fsync, fd) < 0) return -EIO;
      if (count < 0) return written > 0 ? written : count;
      written += count;
      done += static_cast<std::size_t>(count);
      if (count < word(size)) return written;
    }
  }
  return written;
}

Answer kept_file_call(const Trap& trap, int fd) {
  const iovec whole{trap.pointer(1), trap.size(2)};
  const auto parts = [&] { return std::span{trap.pointer<const iovec>(1), trap.size(2)}; };
  switch (trap.number) {
    case SYS_write: return write_kept(fd, {&whole, 1}, -1);
    case SYS_pwrite64: return write_kept(fd, {&whole, 1}, trap.words[3]);
    case SYS_writev: return write_kept(fd, parts(), -1);
    case SYS_pwritev: return write_kept(fd, parts(), trap.words[3]);
    case SYS_fsync:
    case SYS_fdatasync: return ask(SYS_fsync, fd);
    case SYS_ftruncate: ask(SYS_ftruncate, fd, trap.words[1]); return trap.pass();
    case SYS_fallocate:
    case SYS_fchmod:
    case SYS_fchown: return trap.pass();
    default: return std::nullopt;
  }
}

// Our entry point may have displaced the sanitizer's own, which checks the buffer. Bytes that come
// from the runner are checked anyway, by its memcpy.
long read_file(const Trap& trap) {
  const long count = trap.pass();
  if (count > 0 && trap.context == nullptr && __asan_storeN != nullptr) {
    __asan_storeN(trap.pointer(1), static_cast<std::size_t>(count));
  }
  return count;
}

long duplicate_onto(const Trap& trap, int fd, int number) {
  if (fd == number) return trap.pass();
  const long duplicate = trap.pass();
  if (duplicate >= 0) forget(number);
  return adopt(duplicate);
}

Answer real_descriptor_call(const Trap& trap, int fd) {
  const int command = trap.integer(1);
  switch (trap.number) {
    case SYS_read:
    case SYS_pread64:
      if (kind_of(fd) == FileKind::entropy) return fill_with_entropy(trap.pointer(1), trap.size(2));
      return read_file(trap);
    case SYS_close: forget(fd); return trap.pass();
    case SYS_dup: return adopt(trap.pass());
    case SYS_dup2:
    case SYS_dup3: return duplicate_onto(trap, fd, trap.integer(1));
    case SYS_fcntl:
      return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? adopt(trap.pass()) : trap.pass();
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range: return 0;
    case SYS_fchmod:
    case SYS_fchown: return -EROFS;
    case SYS_readv:
    case SYS_preadv:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_ioctl:
    case SYS_flock:
    case SYS_fadvise64:
    case SYS_readahead:
    case SYS_lseek:
    case SYS_getdents64:
    case SYS_fstat:
    case SYS_fstatfs:
    case SYS_fchdir: return trap.pass();
    default: return std::nullopt;
  }
}

long describe_simulated(int fd, struct stat* status) {
  const long flags = ask(SYS_fcntl, fd, F_GETFD);
  if (flags < 0) return flags;
  *status = {};
  status->st_mode = S_IFSOCK | S_IRWXU;
  return 0;
}

Answer simulated_descriptor_call(const Trap& trap, int fd) {
  switch (trap.number) {
    case SYS_fstat: return describe_simulated(fd, trap.pointer<struct stat>(1));
    case SYS_newfstatat: return describe_simulated(fd, trap.pointer<struct stat>(2));
    case SYS_lseek:
    case SYS_pread64:
    case SYS_pwrite64: return -ESPIPE;
    case SYS_fsync:
    case SYS_fdatasync: return -EINVAL;
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3: return not_modelled(trap, "on a descriptor that is not a file");
    default: return std::nullopt;
  }
}

}  // namespace

// The first argument is taken for a descriptor. A call that has none there matches no case.
Answer file_call(const Trap& trap) {
  const int fd = trap.integer(0);
  switch (trap.number) {
    case SYS_open: return open(AT_FDCWD, trap.pointer(0), trap.integer(1), trap.words[2]);
    case SYS_creat:
      return open(AT_FDCWD, trap.pointer(0), O_WRONLY | O_CREAT | O_TRUNC, trap.words[1]);
    case SYS_openat: return open(fd, trap.pointer(1), trap.integer(2), trap.words[3]);
    case SYS_memfd_create: return adopt(trap.pass());
    default: break;
  }
  const auto* const how = std::ranges::find(changes, trap.number, &Change::number);
  if (how != changes.end()) return change(trap, *how);
  if (kind_of(fd) == FileKind::none) return simulated_descriptor_call(trap, fd);
  const Answer result = is_kept(fd) ? kept_file_call(trap, fd) : std::nullopt;
  return result ? result : real_descriptor_call(trap, fd);
}

}  // namespace ae::sim::libc
