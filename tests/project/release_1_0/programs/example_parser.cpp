// How to fuzz a parser of your own. The first half stands for your code; the second is all that you
// have to write.
#include <charconv>
#include <stdexcept>

#include "fuzz/parser_oracles.hpp"

namespace yours {

// Multibulk requests only, with an interface unlike ours: it buffers, is polled, and throws.
class Parser {
 public:
  void append(std::string_view bytes) { buffer_ += bytes; }

  std::optional<std::vector<std::string>> next() {
    std::string_view rest = buffer_;
    const auto count = take_header(rest, '*');
    if (!count) return std::nullopt;
    std::vector<std::string> words;
    while (words.size() < *count) {
      const auto length = take_header(rest, '$');
      if (!length || rest.size() < std::size_t{*length} + 2) return std::nullopt;
      if (rest.substr(*length, 2) != "\r\n") throw std::runtime_error("bad terminator");
      words.emplace_back(rest.substr(0, *length));
      rest.remove_prefix(std::size_t{*length} + 2);
    }
    buffer_.erase(0, buffer_.size() - rest.size());
    return words;
  }

 private:
  static std::optional<std::uint32_t> take_header(std::string_view& rest, char type) {
    const std::size_t end = rest.find("\r\n");
    if (end == std::string_view::npos) return std::nullopt;
    if (rest.front() != type) throw std::runtime_error("bad type");
    std::uint32_t number = 0;
    const auto [stop, error] = std::from_chars(&rest[1], &rest[end], number);
    if (error != std::errc{} || stop != &rest[end]) throw std::runtime_error("bad number");
    rest.remove_prefix(end + 2);
    return number;
  }

  std::string buffer_;
};

}  // namespace yours

struct Adapter {
  yours::Parser parser;

  void feed(std::string_view bytes, ae::fuzz::Parsed& parsed) {
    parser.append(bytes);
    try {
      while (const auto words = parser.next()) parsed.request(*words);
    } catch (const std::runtime_error& error) {
      parsed.error(error.what());
    }
  }
};

void ae::fuzz::test_one(std::string_view input) { check_parser<Adapter>(input); }
