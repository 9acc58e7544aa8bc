#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// For tests that use our programs as their users do.
namespace ae::test {

inline const std::filesystem::path source_folder = AE_SOURCE_FOLDER;
inline const std::filesystem::path build_folder = AE_BUILD_FOLDER;

struct Finished {
  int status;          // 128 + the signal, if one ended it
  std::string output;  // both streams
};

int shell_status(int wait_status);

Finished run_program(const std::vector<std::string>& command);

std::string contents_of(const std::filesystem::path& file);

// Removed, with all that it holds, when it goes out of scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path write(const std::string& name,
                                            std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace ae::test
