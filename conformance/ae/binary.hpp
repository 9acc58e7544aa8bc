#pragma once

#include <filesystem>
#include <string>

namespace ae::conformance {

// An executable or shared library that exports the ae functions.
struct Binary {
  std::filesystem::path path;
  bool is_library;
};

// `name` is a path, or a program on PATH. The file is read, never run: a program that cannot take
// our agent would do its real work instead. Throws CannotJudge.
Binary inspect(const std::string& name);

}  // namespace ae::conformance
