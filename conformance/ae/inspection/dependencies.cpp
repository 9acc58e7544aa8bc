#include "conformance/ae/inspection/dependencies.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "conformance/ae/command.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using properties::CannotJudge;

// Clang leaves the runtime out of a library, for the program to bring. GCC's has the same
// interface.
fs::path runtime_of(const std::string& sanitizer) {
  utsname system{};
  uname(&system);
  const std::string clang_name = sanitizer == "asan" ? sanitizer : sanitizer + "_standalone";
  for (const auto& [compiler, name] :
       {std::pair{"clang", fmt::format("libclang_rt.{}-{}.so", clang_name, system.machine)},
        std::pair{"clang", fmt::format("libclang_rt.{}.so", clang_name)},
        std::pair{"gcc", fmt::format("lib{}.so", sanitizer)}}) {
    std::string path = run_command({compiler, "-print-file-name=" + name}).output;
    absl::StripAsciiWhitespace(&path);
    if (fs::path{path}.is_absolute() && fs::exists(path)) return path;
  }
  throw CannotJudge(fmt::format(
      "it was built with {}, whose runtime neither clang nor gcc has here. Install it", sanitizer));
}

std::string between(std::string_view line, std::string_view opening, std::size_t end) {
  const std::size_t begin = line.find(opening);
  if (begin == std::string_view::npos) return {};
  return std::string{line.substr(0, end).substr(begin + opening.size())};
}

}  // namespace

Dependencies::Dependencies(const fs::path& library, const ElfFile& file) {
  std::set<std::string> undefined;
  const Words lines = absl::StrSplit(run_command({"ldd", "-r", library}).output, '\n');
  for (const std::string& line : lines) {
    if (line.ends_with(" => not found")) {
      throw CannotJudge(fmt::format(
          "it needs {}, which is not found. Name that library's folder in LD_LIBRARY_PATH",
          between(line, "\t", line.find(" => "))));
    }
    if (line.starts_with("undefined symbol: ")) {
      undefined.insert(between(line, ": ", line.find_first_of(",\t")));
    } else if (line.contains(" => ")) {
      libraries.emplace_back(between(line, " => ", line.rfind(" (")));
    }
  }

  const auto needs = [&](std::string_view prefix) {
    return std::ranges::any_of(undefined,
                               [&](const auto& name) { return name.starts_with(prefix); });
  };
  if (needs("__asan_")) {
    sanitizers.push_back(runtime_of("asan"));
  }
  if (needs("__ubsan_") &&
      (sanitizers.empty() || !ElfFile{sanitizers[0]}.offers("__ubsan_handle_add_overflow"))) {
    sanitizers.push_back(runtime_of("ubsan"));
  }
  std::vector<ElfFile> suppliers{sanitizers.begin(), sanitizers.end()};
  suppliers.emplace_back(installed("agent.so"));
  for (const std::string& symbol : undefined) {
    const auto supplies = [&](const ElfFile& supplier) { return supplier.offers(symbol); };
    if (file.imports.contains(symbol) && std::ranges::none_of(suppliers, supplies)) {
      missing.push_back(symbol);
    }
  }

  for (const fs::path& path : libraries) {
    const std::string name = path.filename();
    if (name.starts_with("libasan.") || name.starts_with("libclang_rt.asan")) {
      sanitizers.push_back(path);
    }
  }
}

bool is_fatal_error_handler(const std::string& symbol) {
  const std::string name = bare(source_name(symbol));
  return std::ranges::any_of(
      std::array{"assert", "assertfail", "assertfailed", "panic", "fatal", "abort"},
      [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace ae::conformance
