#include "properties/scenario/text_file.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace ae::properties {

FormatError::FormatError(std::size_t line, std::string_view cause)
    : std::runtime_error(fmt::format("line {}: {}", line, cause)) {}

std::vector<Line> lines_of(std::string_view text) {
  if (text.size() > largest_text_file) throw FormatError("the file is larger than 1 MiB");
  if (text.find('\0') != std::string_view::npos) {
    throw FormatError(
        "the file is not UTF-8 text. Is it the one you meant? If so, save it as UTF-8");
  }
  // Byte-order marks, line ends, and the no-break spaces that come with text copied from a page.
  const std::string clean = absl::StrReplaceAll(
      std::string{text}, {{"\xEF\xBB\xBF", ""}, {"\r\n", "\n"}, {"\r", "\n"}, {"\xC2\xA0", " "}});

  std::vector<Line> lines;
  std::size_t number = 0;
  for (const absl::string_view whole : absl::StrSplit(clean, '\n')) {
    const std::string said = absl::AsciiStrToLower(whole.substr(0, whole.find('#')));
    Line line{++number, 0, absl::StrSplit(said, absl::ByAnyChar(" \t"), absl::SkipEmpty())};
    if (line.words.empty()) continue;
    constexpr std::size_t tab = 8;
    for (const char blank : said.substr(0, said.find_first_not_of(" \t"))) {
      line.indent += blank == '\t' ? tab - line.indent % tab : 1;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::string read_text_file(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text(largest_text_file + 1, '\0');
  if (file) file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

std::string in_quotes(std::string_view word) {
  constexpr std::size_t longest = 40;
  return fmt::format("{:?}{}", word.substr(0, longest), word.size() > longest ? "..." : "");
}

}  // namespace ae::properties
