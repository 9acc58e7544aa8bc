#include "sim_poller/text/text_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

namespace ae::sim {
namespace {

// No-break spaces come with text that is copied from a page.
std::string plain_and_lower(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string plain;
  while (!text.empty()) {
    const bool is_space = text.starts_with(no_break_space);
    plain += is_space ? ' ' : in_lower_case(text.front());
    text.remove_prefix(is_space ? no_break_space.size() : 1);
  }
  return plain;
}

}  // namespace

FormatError::FormatError(std::size_t line, std::string_view cause)
    : std::runtime_error("line " + std::to_string(line) + ": " + std::string{cause}) {}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> whole_lines_of(std::string_view text) {
  if (text.size() > largest_text_file) throw FormatError("the file is larger than 1 MiB");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.contains('\0')) {
    throw FormatError(
        "the file is not UTF-8 text. Is it the one you meant? If so, save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<std::string_view> lines;
  for (;;) {
    // Files that have been joined have a mark each.
    while (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const std::size_t end = text.find_first_of("\r\n");
    lines.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return lines;
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  std::size_t number = 0;
  for (const std::string_view whole : whole_lines_of(text)) {
    const std::string said = plain_and_lower(whole.substr(0, whole.find('#')));
    Line line{++number, 0, {}};
    for (const std::string_view word : split(said, " \t")) {
      if (!word.empty()) line.words.emplace_back(word);
    }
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

}  // namespace ae::sim
