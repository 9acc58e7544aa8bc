#include "conformance/ae/source/backend_choice.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "conformance/ae/files.hpp"
#include "conformance/ae/inspection/backends.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "conformance/ae/source/project.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;

// "include" for `# include "ae.h"`; empty for a line that is not the preprocessor's.
std::string_view directive_of(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t");
  if (start == std::string_view::npos || line[start] != '#') return {};
  const std::vector<std::string_view> words = words_in(line);
  return words.empty() ? "" : words.front();
}

// The backend's source that a line includes, if it does.
fs::path backend_included_by(const std::string& line) {
  const Words parts = absl::StrSplit(line, '"');
  if (directive_of(line) != "include" || parts.size() < 3) return {};
  const fs::path file = parts[1];
  return is_header(file) || backend_named_in(file.stem().native()).empty() ? "" : file;
}

}  // namespace

std::string_view backend_named_in(std::string_view name) {
  if (bare(name).contains("eventport")) return "evport";
  const std::string letters = absl::AsciiStrToLower(std::string{name});  // ae_poll is no epoll
  for (const Backend& backend : backends) {
    if (letters.contains(backend.name)) return backend.name;
  }
  return {};
}

Words macros_that_choose(std::string_view backend, std::string_view source) {
  Words macros;
  const Words lines = absl::StrSplit(std::string{source}, '\n');
  for (const std::string& line : lines) {
    if (!directive_of(line).starts_with("if") && directive_of(line) != "elif") continue;
    for (const std::string_view word : words_in(line)) {
      // HAVE_EPOLL, but not HAVE_EPOLL_PWAIT2 or EPOLLRDHUP.
      std::string rest = bare(word);
      if (rest.ends_with("mode")) rest.resize(rest.size() - std::string_view{"mode"}.size());
      const bool is_capitals = word.find_first_of("abcdefghijklmnopqrstuvwxyz") == word.npos;
      if (is_capitals && backend_named_in(word) == backend &&
          (rest.ends_with(backend) || rest.ends_with("ports"))) {
        macros.emplace_back(word);
      }
    }
  }
  return macros;
}

std::optional<std::string> including_backend(std::string_view backend, const fs::path& loop) {
  std::string source = contents_of(loop);
  if (source.starts_with("\xEF\xBB\xBF")) source.erase(0, 3);
  Words lines = absl::StrSplit(source, '\n');

  // One that is included comes before one that only lies beside it under a like name.
  std::map<std::string_view, fs::path> files;
  for (const bool is_included : {true, false}) {
    for (const std::string& line : lines) {
      const fs::path file = backend_included_by(line);
      if (file.empty()) continue;
      const std::string_view named = backend_named_in(file.stem().native());
      std::string sibling = file;
      const std::size_t at = sibling.rfind(named);
      if (!is_included && at != std::string::npos) sibling.replace(at, named.size(), backend);
      if (fs::exists(loop.parent_path() / sibling)) {
        files.try_emplace(backend_named_in(fs::path{sibling}.stem().native()), sibling);
      }
    }
  }
  if (files.empty()) return std::nullopt;
  if (!files.contains(backend)) {
    Words names;
    for (const auto& [name, file] : files) names.emplace_back(name);
    throw properties::CannotJudge(
        fmt::format("it has no {} backend. It includes {}", backend, fmt::join(names, ", ")));
  }
  for (std::string& line : lines) {
    if (backend_included_by(line).empty()) continue;
    line = fmt::format("#include \"{}\"{}", files.at(backend).native(),
                       line.substr(line.find('"', line.find('"') + 1) + 1));
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace ae::conformance
