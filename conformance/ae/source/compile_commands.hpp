#pragma once

#include <filesystem>
#include <map>

#include "conformance/ae/command.hpp"

namespace ae::conformance {

using FlagsOfSources = std::map<std::filesystem::path, Words>;

// For each source in a compile_commands.json, the flags that say what its code means. Those that
// write files, load plug-ins or choose the output are left out. Throws CannotJudge.
FlagsOfSources read_compile_commands(const std::filesystem::path& file);

}  // namespace ae::conformance
