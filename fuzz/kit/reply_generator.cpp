#include "fuzz/kit/reply_generator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "fuzz/harness.hpp"
#include "fuzz/kit/owed.hpp"
#include "fuzz/kit/parsed.hpp"
#include "sim_poller/choices.hpp"

namespace ae::fuzz {
namespace {

using namespace std::string_view_literals;

class ReplyGenerator {
 public:
  ReplyGenerator(std::string_view input, const Claims& claims)
      : choose_(bytes_of(input)), claims_(claims) {}

  std::string stream() && {
    do {
      reply();
    } while (choose_.one_in(2) && !is_long());
    return std::move(wire_);
  }

 private:
  // Once the stream is long, no more is begun, and what has been begun ends quickly.
  [[nodiscard]] bool is_long() const { return wire_.size() > 100'000; }

  void reply() {
    if (choose_.one_in(16)) return nest();
    if (!choose_.one_in(12) || !reads(claims_, Type::push)) return value(0);
    const std::size_t count = choose_.below(4);
    header(Type::push, 1 + count);
    scalar(Type::bulk_string, choose_.among({"message"sv, "invalidate"sv}));
    for (std::size_t i = 0; i < count; ++i) value(1);
  }

  // Aggregates one inside another. What follows the inner one shows whether the parser comes back
  // out to the right level.
  void nest() {
    const std::size_t depth = size_near_an_edge(claims_.deepest_nesting, /*most_bits=*/11);
    const Type type = one_that_is_read({Type::array, Type::array, Type::map, Type::set});
    const bool has_more = choose_.one_in(2);
    for (std::size_t level = 0; level < depth; ++level) {
      header(type, has_more ? 2 : 1);
      if (type == Type::map) scalar(Type::simple_string, "inner");
    }
    scalar(Type::integer, integer());
    for (std::size_t level = 0; has_more && level < depth; ++level) {
      if (type == Type::map) scalar(Type::simple_string, "level");
      scalar(Type::integer, std::to_string(level));
    }
  }

  void value(std::size_t depth, bool is_described = false) {
    constexpr std::size_t deepest_tree = 5;
    if (depth >= std::min(deepest_tree, claims_.deepest_nesting) || !choose_.one_in(3)) {
      return any_scalar();
    }
    const Type type = one_that_is_read(
        {Type::array, Type::map, Type::set, is_described ? Type::array : Type::attribute});
    const std::size_t most = claims_.most_elements / (has_pairs(type) ? 2 : 1);
    const bool is_wide = choose_.one_in(32) && !is_long();
    const std::size_t count = is_wide ? size_near_an_edge(most, /*most_bits=*/10)
                                      : std::min<std::size_t>(choose_.below(5), most);
    header(type, count);
    for (std::size_t i = 0; i < count; ++i) {
      if (has_pairs(type)) key(i);
      if (is_wide || (type == Type::set && !choose_.one_in(4))) {
        key(i);
      } else {
        value(depth + 1);
      }
    }
    if (type == Type::attribute) value(depth + 1, /*is_described=*/true);
  }

  // It differs from those with other indexes.
  void key(std::size_t index) {
    const Type type = one_that_is_read({Type::bulk_string, Type::simple_string, Type::integer});
    scalar(type, (type == Type::integer ? "" : "k") + std::to_string(index));
  }

  void any_scalar() {
    const Type type = one_that_is_read(
        {Type::integer, Type::bulk_string, Type::simple_string, Type::simple_error, Type::null,
         Type::boolean, Type::floating, Type::big_number, Type::bulk_error, Type::verbatim_string});
    if (choose_.one_in(12) && claims_.protocols != Protocols::resp3) {
      wire_ += choose_.among({"$-1\r\n", "*-1\r\n"});
    } else {
      scalar(type, text_of(type));
    }
  }

  std::string text_of(Type type) {
    switch (type) {
      case Type::integer: return integer();
      case Type::floating: return floating();
      case Type::boolean: return choose_.among({"t", "f"});
      case Type::big_number:
        return text(choose_.among({"9", "-9", "18446744073709551616", "-9223372036854775809"}), '0',
                    '9', /*is_line=*/true);
      case Type::simple_string: return text("", ' ', '~', /*is_line=*/true);
      case Type::simple_error: return text("ERR ", ' ', '~', /*is_line=*/true);
      case Type::bulk_string: return text("", 0, 0xff, /*is_line=*/false);
      case Type::bulk_error: return text("SYNTAX ", 0, 0x7f, /*is_line=*/false);
      case Type::verbatim_string:
        return text(choose_.among({"txt:", "mkd:"}), 0, 0x7f, /*is_line=*/false);
      default: return {};
    }
  }

  // Mostly at the ends of the integers of each width.
  std::string integer() {
    std::uint64_t bits = choose_.one_in(4) ? any_bits() : std::uint64_t{1} << choose_.below(64);
    bits -= choose_.below(2);
    return std::to_string(static_cast<std::int64_t>(choose_.one_in(2) ? -bits : bits));
  }

  std::string floating() {
    const auto any = std::bit_cast<double>(choose_.one_in(2) ? any_bits() : 0);
    if (!std::isnormal(any)) {
      return choose_.among({"1.5", "0", "-0", "10", "-0.25", "inf", "-inf", "nan", "1e3", "1E-3",
                            "1.25e+2", "0.1", "9007199254740993", "1.7976931348623157e+308",
                            "2.2250738585072014e-308", "3.0000000000000000000000001"});
    }
    constexpr int digits_that_redis_prints = 17;
    std::array<char, 32> text;
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), any,
                                       std::chars_format::general, digits_that_redis_prints)
                             .ptr};
  }

  std::string text(std::string text, int lowest, int highest, bool is_line) {
    const auto any_byte = [&] { return static_cast<char>(choose_.between(lowest, highest)); };
    if (choose_.one_in(32) && !is_long()) {
      const std::size_t limit = is_line ? claims_.longest_line : claims_.longest_string;
      const std::size_t size = size_near_an_edge(limit, /*most_bits=*/16);
      text.resize(std::max(text.size(), size), any_byte());
    } else if (!is_line && choose_.one_in(3)) {
      text += choose_.among({"\r\n"sv, "\r"sv, "\n"sv, "\0"sv, "\r\n+OK\r\n"sv, "$-1\r\n"sv});
    } else {
      for (std::uint64_t left = choose_.below(12); left > 0; --left) text += any_byte();
    }
    return text;
  }

  // Within one of a power of two, or of the parser's limit if that is small enough to be quick.
  std::size_t size_near_an_edge(std::size_t limit, std::uint64_t most_bits) {
    constexpr std::size_t largest_limit_tried = 70'000;
    const bool is_at_limit = limit <= largest_limit_tried && choose_.one_in(4);
    const std::size_t power = std::size_t{1} << choose_.below(most_bits + 1);
    const std::size_t edge = is_at_limit ? limit : std::min(power, limit);
    return std::max<std::size_t>(edge + choose_.below(3), 1) - 1;
  }

  std::uint64_t any_bits() {
    const std::uint64_t high = choose_.below(std::uint64_t{1} << 32U);
    return high << 32U | choose_.below(std::uint64_t{1} << 32U);
  }

  // The first is what a parser gets in place of one that it lacks.
  Type one_that_is_read(std::initializer_list<Type> types) {
    const Type type = choose_.among(types);
    return reads(claims_, type) ? type : *types.begin();
  }

  void header(Type type, std::size_t count) { write({.type = type, .count = count}, wire_); }
  void scalar(Type type, std::string_view text) { write({.type = type, .text = text}, wire_); }

  sim::Choices choose_;
  const Claims& claims_;
  std::string wire_;
};

}  // namespace

std::string generate_replies(std::string_view input, const Claims& claims) {
  return ReplyGenerator{input, claims}.stream();
}

}  // namespace ae::fuzz
