#include "conformance/resp/streams.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string_view>

namespace ae::conformance {
namespace {

using namespace std::string_view_literals;
using sim::Choices;
using Words = std::vector<std::string>;

// The one key whose time to live is ever read, and so the one that never gets an expiry.
constexpr const char* lasting_key = "lasting";

std::string one_of(Choices& choose, std::initializer_list<std::string_view> options) {
  return std::string{choose.among(options)};
}

std::string not_an_integer(Choices& choose) {
  return one_of(choose, {"", "x", "01", "+1", "-0", "-", "1.0", "0x1", " 1", "1 ", "1e3",
                         "9223372036854775808", "-9223372036854775809", "18446744073709551617"});
}

class Generator {
 public:
  Generator(Choices& choices, Agreement agreement)
      : choose_(choices), as_redis_7_0_(agreement == Agreement::redis_7_0) {}

  std::vector<std::string> stream() {
    const int length = choose_.between(1, 24);
    const int multi_at = choose_.between(0, 3 * length);
    const int multi_ends_at = multi_at + choose_.between(1, 6);
    const int inline_in_four = choose_.among({0, 0, 1, 2, 4});
    std::vector<std::string> requests;
    for (int i = 0; i < length; ++i) {
      Words words = i == multi_at        ? Words{"MULTI"}
                    : i == multi_ends_at ? Words{choose_.one_in(5) ? "DISCARD" : "EXEC"}
                                         : command();
      words.front() = in_any_case(words.front());
      if (choose_.one_in(20))
        requests.push_back(one_of(choose_, {"\r\n", " \n", "*0\r\n", "*-1\r\n"}));
      const bool fits_a_line = std::ranges::all_of(words, [](auto& w) { return w.size() < 1000; });
      const bool goes_inline = fits_a_line && choose_.between(0, 3) < inline_in_four;
      requests.push_back(goes_inline ? as_inline(words) : as_multibulk(words));
    }
    return requests;
  }

 private:
  Words command() {
    switch (choose_.below(12)) {
      case 0:
      case 1:
      case 2: return set();
      case 3:
      case 4: return {one_of(choose_, {"GET", "GET", "STRLEN", "TYPE", "PERSIST"}), key()};
      case 5: return about_many_keys();
      case 6: return {one_of(choose_, {"INCR", "DECR"}), key()};
      case 7: return {one_of(choose_, {"INCRBY", "DECRBY"}), key(), integer()};
      case 8: return expire();
      case 9: return {"APPEND", key(), value()};
      case 10: return about_the_connection();
      default: return choose_.one_in(2) ? mistake() : about_the_connection();
    }
  }

  Words set() {
    const bool may_expire = choose_.one_in(2);
    Words words{"SET", may_expire ? expiring_key() : key(), value()};
    for (int options = choose_.among({0, 0, 0, 1, 1, 2, 3}); options > 0; --options) {
      if (may_expire && choose_.one_in(2)) {
        const std::string unit = one_of(choose_, {"EX", "PX", "EXAT", "PXAT"});
        words.push_back(in_any_case(unit));
        words.push_back(expiry(unit.starts_with('P'), unit.ends_with("AT"), /*may_be_past=*/false));
      } else {
        words.push_back(in_any_case(one_of(choose_, {"NX", "XX", "GET", "GET", "KEEPTTL", "NO"})));
      }
    }
    return words;
  }

  Words expire() {
    const std::string name = one_of(choose_, {"EXPIRE", "PEXPIRE", "PEXPIREAT"});
    Words words{name, expiring_key(),
                expiry(name.starts_with('P'), name.ends_with("AT"), /*may_be_past=*/true)};
    for (int conditions = choose_.among({0, 0, 1, 1, 1, 2}); conditions > 0; --conditions) {
      words.push_back(in_any_case(one_of(choose_, {"NX", "XX", "GT", "LT", "GT", "LT", "NO"})));
    }
    return words;
  }

  // Relative times are days apart from one another, and absolute ones lie centuries ahead, so that
  // GT and LT come out the same however slowly the stream runs.
  std::string expiry(bool in_milliseconds, bool absolute, bool may_be_past) {
    if (choose_.one_in(10)) return not_an_integer(choose_);
    if (choose_.one_in(6)) return one_of(choose_, {"0", "-1", may_be_past ? "-5000" : "-2"});
    if (!absolute && choose_.one_in(12)) return "9223372036854775807";
    constexpr std::int64_t day = 86'400;
    constexpr std::int64_t year_2286 = 10'000'000'000;
    const std::int64_t seconds = absolute ? year_2286 + choose_.between(0, 2)
                                          : day * (100 * choose_.between(0, 3) + ++expiries_);
    return std::to_string(in_milliseconds ? seconds * 1000 : seconds);
  }

  Words about_many_keys() {
    Words words{one_of(choose_, {"MGET", "MSET", "DEL", "EXISTS"})};
    for (int keys = choose_.between(1, 4); keys > 0; --keys) {
      words.push_back(key());
      if (words.front() == "MSET") words.push_back(value());
    }
    return words;
  }

  Words about_the_connection() {
    switch (choose_.below(8)) {
      case 0: return {"PING"};
      case 1: return {"PING", value()};
      case 2:
      case 3: return {"ECHO", value()};
      case 4: return {"SELECT", one_of(choose_, {"0", "0", "1", "15", "-1", "one"})};
      case 5: return {one_of(choose_, {"TTL", "PTTL"}), lasting_key};
      case 6: return {"DBSIZE"};
      default: return {one_of(choose_, {"FLUSHDB", "FLUSHALL", "EXEC", "DISCARD"})};
    }
  }

  Words mistake() {
    if (as_redis_7_0_ && choose_.one_in(3)) return {one_of(choose_, {"MULTI", "FROB"})};
    switch (choose_.below(4)) {
      case 0: return {"FROB", value(), key()};
      case 1: return {one_of(choose_, {"GET", "SET", "DEL", "MGET", "INCR", "ECHO", "EXPIRE"})};
      case 2: return {one_of(choose_, {"GET", "INCR", "TYPE", "PING", "STRLEN"}), key(), key()};
      default: return {"MSET", key(), value(), key()};
    }
  }

  std::string key() { return choose_.one_in(6) ? lasting_key : expiring_key(); }
  std::string expiring_key() {
    return one_of(choose_, {"a", "a", "a", "b", "b", "n", "A", "", "k\0\r\n\xff"sv});
  }

  std::string integer() {
    if (choose_.one_in(8)) return not_an_integer(choose_);
    return one_of(choose_, {"0", "1", "-1", "7", "-300", "4294967296", "9223372036854775806",
                            "9223372036854775807", "-9223372036854775807", "-9223372036854775808"});
  }

  std::string value() {
    // Around the sizes at which servers change buffers.
    if (choose_.one_in(60)) return std::string(choose_.among({16'383U, 32'768U, 70'000U}), 'v');
    if (choose_.one_in(3)) return integer();
    if (!choose_.one_in(4)) {
      return one_of(choose_, {"v", "", "two words", "\r\n", "*1\r\n$4\r\nQUIT\r\n", "it's \"\\"});
    }
    std::string bytes(choose_.below(40), '\0');
    for (char& byte : bytes) byte = static_cast<char>(choose_.below(256));
    return bytes;
  }

  std::string in_any_case(std::string word) {
    if (!choose_.one_in(4)) return word;
    for (char& letter : word) {
      if (!choose_.one_in(4)) letter = static_cast<char>(std::tolower(letter));
    }
    return word;
  }

  Choices& choose_;
  bool as_redis_7_0_;
  int expiries_ = 0;
};

void append_header(std::string& request, char type, std::size_t number) {
  const fmt::format_int digits{number};
  request.append(1, type).append(digits.data(), digits.size()).append("\r\n");
}

void append_bulk(std::string& request, std::string_view word) {
  append_header(request, '$', word.size());
  request.append(word).append("\r\n");
}

bool is_printable(char byte) { return byte >= ' ' && byte <= '~'; }

void append_escaped(std::string& line, char byte) {
  constexpr std::string_view escaped = "\n\r\t\b\a\\\"";
  if (const auto at = std::ranges::find(escaped, byte); at != escaped.end()) {
    line += {'\\', "nrtba\\\""[at - escaped.begin()]};
  } else if (is_printable(byte)) {
    line += byte;
  } else {
    fmt::format_to(std::back_inserter(line), FMT_COMPILE("\\x{:02x}"),
                   static_cast<unsigned char>(byte));
  }
}

void append_inline_word(std::string& line, std::string_view word) {
  const bool is_plain_text = !word.empty() && std::ranges::all_of(word, is_printable);
  if (is_plain_text && word.find_first_of(" \"'*") == word.npos) {
    line += word;
  } else if (is_plain_text && word.find_first_of("\\'") == word.npos) {
    line.append("'").append(word).append("'");
  } else {
    line += '"';
    for (const char byte : word) append_escaped(line, byte);
    line += '"';
  }
}

}  // namespace

std::vector<std::string> generate_stream(Choices& choices, Agreement agreement) {
  return Generator{choices, agreement}.stream();
}

std::string generate_malformed(Choices& choices) {
  if (choices.one_in(6)) return one_of(choices, {"ECHO \"a\r\n", "ECHO 'a\n", "ECHO \"a\\\"b\r\n"});
  if (choices.one_in(4)) return "*" + not_an_integer(choices) + "\r\n";
  std::string request = "*3\r\n";
  for (int good = choices.between(0, 2); good > 0; --good) append_bulk(request, "ECHO");
  if (choices.one_in(3)) return request + one_of(choices, {":1", "+OK", "*1", "a"}) + "\r\n";
  return request + "$" + (choices.one_in(3) ? "-1" : not_an_integer(choices)) + "\r\n";
}

std::string as_multibulk(const Words& words) {
  constexpr std::size_t framing = 12;  // of a word of up to a megabyte
  std::size_t size = framing;
  for (const std::string& word : words) size += word.size() + framing;
  std::string request;
  request.reserve(size);
  append_header(request, '*', words.size());
  for (const std::string& word : words) append_bulk(request, word);
  return request;
}

std::string as_inline(const Words& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    append_inline_word(line, word);
  }
  return line + "\r\n";
}

}  // namespace ae::conformance
