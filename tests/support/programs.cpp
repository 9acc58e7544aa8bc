#include "tests/support/programs.hpp"

#include <absl/strings/str_replace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

namespace ae::test {

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Finished run_program(const std::vector<std::string>& command) {
  std::string line = "exec";
  for (const std::string& word : command) {
    line += " '" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
  }
  std::FILE* stream = popen((line + " 2>&1 </dev/null").c_str(), "r");
  if (stream == nullptr) throw std::system_error(errno, std::generic_category(), line);
  std::string output;
  for (int byte = 0; (byte = std::fgetc(stream)) != EOF;) output += static_cast<char>(byte);
  return {shell_status(pclose(stream)), output};
}

std::filesystem::path TemporaryFolder::write(const std::string& name,
                                             std::string_view contents) const {
  std::ofstream{path() / name, std::ios::binary} << contents;
  return path() / name;
}

}  // namespace ae::test
