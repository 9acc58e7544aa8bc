#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/ae/agent/crash.hpp"
#include "conformance/ae/agent/entry_points.hpp"
#include "conformance/ae/inspection/shapes.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {

// An executable or shared library with an ae in it, and what it takes to load that.
struct Binary {
  std::filesystem::path path;
  bool is_library = false;
  EntryPoints entry_points{};
  Shapes shapes{};
  std::vector<std::filesystem::path> preloads{};
  std::vector<std::string> environment{};        // NAME=value
  std::vector<std::string> missing{};            // symbols, which do no harm until they are used
  std::string why_missing{};                     // what we know beyond their names
  std::shared_ptr<const RealDescriptor> copy{};  // in memory, if `path` names that
};

// A path, or a program on PATH. Throws CannotJudge.
std::filesystem::path locate(const std::string& name);

// The file is read, never run: a program that cannot take our agent would do its real work
// instead. Throws CannotJudge.
Binary inspect(const std::filesystem::path& path);

// Makes the binary independent of the file that it was read from.
void keep_in_memory(Binary& binary);

// The missing symbol, if any, whose use was the crash.
std::optional<std::string> missing_symbol_behind(const Crash& crash, const Binary& binary);

// Throws CannotJudge if the crash is no fault of the loop's, because it needed a missing symbol.
void excuse_missing_symbol(const Crash& crash, const Binary& binary);

}  // namespace ae::conformance
