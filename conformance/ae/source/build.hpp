#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "conformance/ae/binary.hpp"
#include "conformance/ae/command.hpp"
#include "conformance/ae/source/project.hpp"

namespace ae::conformance {

struct BuildOptions {
  std::string backend{};  // or, if empty, the one that the project would choose
  Words flags{};          // for the compiler; may name more sources, objects and libraries
  bool replaces_allocator = false;
};

struct Built {
  Binary binary;
  std::vector<std::filesystem::path> neighbours;
  Words replaced;  // the functions of its allocator for which the C library stands in
};

// Builds the project's loop as a library, with the neighbours that it needs. Throws CannotJudge.
Built build(const Project& project, const BuildOptions& options);

}  // namespace ae::conformance
