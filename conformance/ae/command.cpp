#include "conformance/ae/command.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>

#include "conformance/ae/files.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {

namespace fs = std::filesystem;

Finished run_command(Words command) {
  command.insert(command.begin(), {"env", "LC_ALL=C"});
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const RealDescriptor output = own(memfd_create("output", MFD_CLOEXEC), "memfd_create");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {false, "env: " + std::generic_category().message(error)};

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status == 0, contents_of("/proc/self/fd/" + std::to_string(output.get()))};
}

std::string shell_text(const Words& command) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(static_cast<unsigned char>(letter)) ||
           std::string_view{"+,-./:=_"}.contains(letter);
  };
  return absl::StrJoin(command, " ", [&](std::string* text, const std::string& word) {
    *text += !word.empty() && std::ranges::all_of(word, is_plain)
                 ? word
                 : "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
  });
}

fs::path installed(const char* name) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / AE_AGENT_FOLDER / name)
      .lexically_normal();
}

}  // namespace ae::conformance
