#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <ctime>
#include <ratio>

#include "ae/result.hpp"
#include "ae/time.hpp"

// The C library's conventions, and the places where systems spell one call differently.
namespace ae::posix {

inline std::errc last_error() { return std::errc{errno}; }
inline Result<> status(int result) { return result < 0 ? last_error() : std::errc{}; }

inline Result<int> number(int result) {
  if (result < 0) return last_error();
  return result;
}

inline Result<std::size_t> size(ssize_t result) {
  if (result < 0) return last_error();
  return static_cast<std::size_t>(result);
}

// Closes a descriptor whose setting up has just failed, and returns why it failed.
inline std::errc abandon(int fd) {
  const std::errc cause = last_error();
  ::close(fd);
  return cause;
}

// For the result of a call that has no flag for it.
inline Result<int> closing_on_exec(int fd) {
  if (fd < 0) return last_error();
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) < 0) return abandon(fd);
  return fd;
}

inline timespec timespec_of(Duration wait) {
  timespec converted{};
  converted.tv_sec = static_cast<time_t>(wait.count() / std::micro::den);
  converted.tv_nsec = static_cast<long>(wait.count() % std::micro::den * std::kilo::num);
  return converted;
}

// `finished` takes the result of a call that opens a pipe or a socket, and does whatever the call
// could not to make it non-blocking and close-on-exec.
#ifdef __APPLE__

inline constexpr int stream_type = SOCK_STREAM;
inline constexpr int no_signal = 0;  // `finished` has seen to it

inline int open_pipe(int* ends) { return ::pipe(ends); }
inline int accept_next(int listener) { return ::accept(listener, nullptr, nullptr); }

inline Result<int> finished(int fd) {
  if (const auto opened = closing_on_exec(fd); !opened) return opened;
  if (::fcntl(fd, F_SETFL, O_NONBLOCK) < 0) return abandon(fd);
  // A socket that was reset before it was accepted refuses this, but has it from its listener.
  if (::fcntl(fd, F_SETNOSIGPIPE, 1) < 0 && errno != EINVAL) return abandon(fd);
  return fd;
}

// fsync leaves the data in the drive's cache, but is all that some file systems have.
inline int sync_data(int fd) {
  if (::fcntl(fd, F_FULLFSYNC) == 0) return 0;
  return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? ::fsync(fd) : -1;
}
inline int sync_names(int directory) { return sync_data(directory); }

#else

inline constexpr int stream_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
inline constexpr int no_signal = MSG_NOSIGNAL;

inline int open_pipe(int* ends) { return ::pipe2(ends, O_NONBLOCK | O_CLOEXEC); }
inline int accept_next(int listener) {
  return ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
inline Result<int> finished(int fd) { return number(fd); }
inline int sync_data(int fd) { return ::fdatasync(fd); }
inline int sync_names(int directory) { return ::fsync(directory); }

#endif

}  // namespace ae::posix
