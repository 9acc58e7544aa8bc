#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "conformance/ae/binary.hpp"
#include "conformance/ae/source/build.hpp"
#include "conformance/ae/source/project.hpp"

namespace ae::conformance {

// What the user named as the subject, ready to be loaded.
struct Target {
  // `given` is a project's folder, a source file, a binary, or a program on PATH. Throws
  // CannotJudge.
  explicit Target(const std::string& given, BuildOptions chosen = {});

  std::string name;            // for the report
  std::filesystem::path file;  // the binary, or the source of the loop
  Binary binary;
  std::optional<Project> project;
  BuildOptions options;
  Words remarks;  // on what we chose or assumed
};

}  // namespace ae::conformance
