#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "conformance/ae/inspection/elf_file.hpp"

namespace ae::conformance {

// What a shared library needs from elsewhere, found without running any of it.
struct Dependencies {
  // Throws CannotJudge if a library that it needs is not there.
  Dependencies(const std::filesystem::path& library, const ElfFile& file);

  std::vector<std::filesystem::path> libraries;
  std::vector<std::filesystem::path> sanitizers;  // runtimes, which work only if they are preloaded
  std::vector<std::string> missing;               // symbols that nothing defines
};

// Whether a function of this name is there to end the program, like _serverAssert.
bool is_fatal_error_handler(const std::string& symbol);

}  // namespace ae::conformance
