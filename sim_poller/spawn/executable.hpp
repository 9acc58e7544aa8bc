#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim_poller/runner/process.hpp"

namespace ae::sim {

struct SpawnOptions {
  std::vector<std::string> environment{};      // "NAME=value"; it inherits very little
  std::map<std::string, std::string> files{};  // put in its folder before it first starts
  int descriptor_limit = 65'536;               // RLIMIT_NOFILE, which can be no higher
  bool may_close_twice = false;                // which is then only EBADF
  bool second_processor = false;               // quicker for one long run, but it keeps two busy
};

// A process whose program is an unmodified executable.
class Executable : public Process {
 public:
  // Its working directory, and the only place where it may write. It goes when the run ends.
  [[nodiscard]] virtual const std::filesystem::path& folder() const = 0;

  // All that it has written to standard output and standard error.
  [[nodiscard]] virtual std::string output() const = 0;

  // If it has ended by itself: its exit status, or 128 plus the signal, as a shell gives it.
  [[nodiscard]] virtual std::optional<int> exit_status() const = 0;

  // Whether it has ever had more than one.
  [[nodiscard]] virtual bool uses_threads() const = 0;

 protected:
  using Process::Process;
};

}  // namespace ae::sim
