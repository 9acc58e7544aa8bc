#pragma once

#include <cstddef>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sim_poller/text/quoting.hpp"

// Files that people write: words on lines, with `#` comments, as any editor saves them.
namespace ae::sim {

inline constexpr std::size_t largest_text_file = std::size_t{1} << 20U;

// Its message names the line and the cause.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  FormatError(std::size_t line, std::string_view cause);
};

struct Line {
  std::size_t number;
  std::size_t indent;              // in columns; a tab reaches the next multiple of 8
  std::vector<std::string> words;  // in lower case
};

// The parts between any of the separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Every line, and so at least one, without its ending or a byte-order mark. A file that is too
// large or is not text is refused.
std::vector<std::string_view> whole_lines_of(std::string_view text);

// The lines that say something.
std::vector<Line> lines_of(std::string_view text);

// Reads one byte past the limit at most, which `whole_lines_of` then refuses.
std::string read_text_file(const std::filesystem::path& path);

// What `parse` makes of a file's text. A FormatError gains the file's name.
auto parse_text_file(const std::filesystem::path& path, auto parse) {
  try {
    return parse(read_text_file(path));
  } catch (const FormatError& mistake) {
    throw FormatError(path.string() + ": " + mistake.what());
  }
}

}  // namespace ae::sim
