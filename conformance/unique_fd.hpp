#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace ae::conformance {

// Owns the descriptor that a system call returned, or throws that call's error.
class UniqueFd {
 public:
  UniqueFd(int fd, const std::string& attempt) : fd_(fd) {
    if (fd < 0) throw std::system_error(errno, std::generic_category(), attempt);
  }
  UniqueFd(const UniqueFd&) = delete;
  UniqueFd& operator=(const UniqueFd&) = delete;
  ~UniqueFd() { close(fd_); }

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace ae::conformance
