#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "real_pollers/real_system.hpp"

// The real machine, as far as spawning needs it. Failures are thrown as std::runtime_error.
namespace ae::sim::host {

using Fd = Descriptor<RealSystem>;

inline Fd own(int fd, const char* attempt) {
  return {real_system, posix::number(fd).or_throw(attempt)};
}

Fd memory_file(const char* name);
std::size_t size_of(int fd);
std::string read_from(int fd, std::size_t offset, std::size_t most = std::string::npos);

// Looks in PATH as a shell does. The result is absolute, but may be a link.
std::filesystem::path find_program(const std::string& name);

struct Launch {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::vector<std::string> environment{};
  std::filesystem::path folder = ".";
  std::vector<int> descriptors{};  // which become its 1, 2 and so on. Its input is empty
};

// In a session of its own, so that the terminal's signals are the test's alone.
pid_t start(const Launch& launch);

// Waits for it, and returns its status as waitpid gives it.
int reap(pid_t pid);

}  // namespace ae::sim::host
