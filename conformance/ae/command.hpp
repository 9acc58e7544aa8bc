#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The tools that ae-conform runs, and their files.
namespace ae::conformance {

using Words = std::vector<std::string>;

struct Finished {
  bool succeeded;
  std::string output;  // both streams, in English
};

// A program that cannot be started has failed, and its output says why.
Finished run_command(Words command);

// As one would type it.
std::string shell_text(const Words& command);

// Empty if it cannot be read.
std::string contents_of(const std::filesystem::path& file);

// A file or folder that is installed with ae-conform.
std::filesystem::path installed(const char* name);

// Removed, with all that it holds, when it goes out of scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ae::conformance
