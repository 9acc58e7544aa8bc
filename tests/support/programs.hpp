#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/ae/files.hpp"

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

using conformance::contents_of;

class TemporaryFolder : public conformance::TemporaryFolder {
 public:
  // With a space in it, as users' paths have.
  TemporaryFolder() : conformance::TemporaryFolder("ae test ") {}

  [[nodiscard]] std::filesystem::path write(const std::string& name,
                                            std::string_view contents) const;
};

}  // namespace ae::test
