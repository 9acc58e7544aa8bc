#include "sim_poller/spawn/host.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "sim_poller/text/text_file.hpp"

namespace ae::sim::host {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool can_run(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

// Above the numbers that a child is given, so that moving one there overwrites no other.
Fd memory_file(const char* name) {
  constexpr int lowest = 10;
  const Fd made = own(::memfd_create(name, MFD_CLOEXEC), "memfd_create");
  return own(::fcntl(made.get(), F_DUPFD_CLOEXEC, lowest), "duplicating a descriptor");
}

std::size_t size_of(int fd) { return RealSystem::file_status(fd).or_throw("fstat").size; }

std::string read_from(int fd, std::size_t offset, std::size_t most) {
  std::string bytes(std::min(std::max(size_of(fd), offset) - offset, most), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const auto place = static_cast<off_t>(offset + done);
    const std::size_t count =
        posix::size(::pread(fd, &bytes[done], bytes.size() - done, place)).or_throw("pread");
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

std::filesystem::path find_program(const std::string& name) {
  if (name.contains('/')) {
    if (can_run(name)) return std::filesystem::absolute(name);
    throw std::runtime_error{name + " is not a file that can be run"};
  }
  const char* const search_path = std::getenv("PATH");
  for (const std::string_view folder : split(search_path == nullptr ? "" : search_path, ":")) {
    const auto candidate = std::filesystem::path{folder} / name;
    if (can_run(candidate)) return absolute(candidate);
  }
  throw std::runtime_error{"there is no program called " + in_quotes(name) + " in PATH"};
}

pid_t start(const Launch& launch) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int next = STDOUT_FILENO;
  for (const int fd : launch.descriptors) posix_spawn_file_actions_adddup2(&actions, fd, next++);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, next);
  posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error =
      ::posix_spawn(&pid, launch.program.c_str(), &actions, &attributes,
                    pointers_to(launch.arguments).data(), pointers_to(launch.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  Result<>{std::errc{error}}.or_throw(launch.program.c_str());
  return pid;
}

int reap(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace ae::sim::host
