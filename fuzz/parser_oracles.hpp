#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/harness.hpp"

// What must hold of any parser of RESP requests, whatever it accepts. example_parser.cpp shows how
// to put your own under them.
namespace ae::fuzz {

// Where an adapter reports what its parser has found.
class Parsed {
 public:
  // Takes any sized range of strings or string views.
  void request(const auto& words) {
    require(!error_, "a request follows an error");
    requests_.append("*").append(std::to_string(std::size(words))).append("\r\n");
    for (const std::string_view word : words) {
      requests_.append("$").append(std::to_string(word.size())).append("\r\n");
      requests_.append(word).append("\r\n");
    }
  }

  // The stream ends here, and the parser is fed no more.
  void error(std::string_view message) { error_ = message; }

  [[nodiscard]] const std::string& requests() const { return requests_; }  // in multibulk form
  [[nodiscard]] bool failed() const { return error_.has_value(); }
  [[nodiscard]] std::string text() const { return requests_ + (error_ ? "-" + *error_ : ""); }

 private:
  std::string requests_;
  std::optional<std::string> error_;
};

// One connection's parser. The bytes are gone once `feed` returns.
template <class A>
concept ParserAdapter =
    std::default_initializable<A> &&
    requires(A adapter, std::string_view bytes, Parsed& parsed) { adapter.feed(bytes, parsed); };

// Feeds a new parser, in pieces whose sizes come from `next_size`, and bounds its memory.
template <ParserAdapter A>
Parsed parse_in_pieces(std::string_view bytes, auto next_size) {
  constexpr std::size_t allowed_at_rest = std::size_t{1} << 20U;
  constexpr std::size_t allowed_per_byte = 64;
  const std::size_t allowed = heap_in_use() + allowed_at_rest + allowed_per_byte * bytes.size();
  Parsed parsed;
  A adapter;
  while (!bytes.empty() && !parsed.failed()) {
    // A block of its own, so that ASan sees a read past its end or a pointer that is kept.
    const std::string_view next = bytes.substr(0, next_size());
    const std::vector<char> piece{next.begin(), next.end()};
    bytes.remove_prefix(piece.size());
    adapter.feed({piece.data(), piece.size()}, parsed);
  }
  require(heap_in_use() <= allowed, "the parser holds memory out of proportion to its input");
  return parsed;
}

template <ParserAdapter A>
Parsed parse_whole(std::string_view bytes) {
  return parse_in_pieces<A>(bytes, [&] { return bytes.size(); });
}

template <ParserAdapter A>
void require_same_however_split(std::string_view bytes, const Parsed& whole) {
  const auto require_same_in = [&](auto next_size, std::string_view reason) {
    require_same(whole.text(), parse_in_pieces<A>(bytes, next_size).text(), reason);
  };
  constexpr std::size_t longest_to_trickle = 4096;
  if (bytes.size() <= longest_to_trickle) {
    require_same_in([] { return 1U; }, "the result differs when the bytes come one at a time");
  }
  std::minstd_rand random{static_cast<std::uint32_t>(seed_from(bytes))};
  const auto size_of_any_magnitude = [&] {
    const std::size_t bits = 1 + random() % static_cast<std::size_t>(std::bit_width(bytes.size()));
    return 1 + random() % (std::size_t{1} << bits);
  };
  require_same_in(size_of_any_magnitude, "the result differs when the bytes come in pieces");
}

// Any bytes at all, as the words of a request.
inline std::vector<std::string> as_words(std::string_view bytes) {
  std::vector<std::string> words;
  for (std::size_t end = 0; (end = bytes.find(' ')) != bytes.npos;) {
    words.emplace_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  words.emplace_back(bytes);
  return words;
}

template <ParserAdapter A>
void check_parser(std::string_view input) {
  constexpr std::size_t twice_the_longest_line = 150'000;
  const std::string bytes = expanded(input, twice_the_longest_line);
  const Parsed whole = parse_whole<A>(bytes);
  require_same_however_split<A>(bytes, whole);
  require_same(whole.requests(), parse_whole<A>(whole.requests()).text(),
               "requests that were parsed and written out parse differently");

  Parsed written;
  written.request(as_words(bytes));
  require_same(written.requests(), parse_whole<A>(written.requests()).text(),
               "a well-formed request does not parse as its words");
}

}  // namespace ae::fuzz
