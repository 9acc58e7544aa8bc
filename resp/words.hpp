#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// What a request is made of, and how Redis reads its words.
namespace ae::resp {

// A command's name and then its arguments. Never empty.
using Request = std::span<const std::string_view>;

// writer.request(words("GET", key))
constexpr auto words(const auto&... each) { return std::array{std::string_view{each}...}; }

inline constexpr std::size_t longest_integer = std::string_view{"-9223372036854775808"}.size();

// Each number has one spelling: no plus sign, no leading zero, no "-0".
inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text == "0") return 0;
  if (text.starts_with('0') || text.starts_with("-0")) return std::nullopt;
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// A number as a word, without allocating.
class Decimal {
 public:
  explicit Decimal(std::int64_t value)
      : size_(static_cast<std::size_t>(
            std::to_chars(digits_.data(), digits_.data() + digits_.size(), value).ptr -
            digits_.data())) {}

  [[nodiscard]] std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, longest_integer> digits_{};
  std::size_t size_;
};

constexpr bool equals_ignoring_case(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, [](char byte, char lower) {
    return (byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) == lower;
  });
}

// Redis handles options, and the words that it quotes in errors, as C strings.
constexpr std::string_view up_to_nul(std::string_view word) {
  return word.substr(0, word.find('\0'));
}

constexpr bool is_option(std::string_view word, std::string_view lower_case) {
  return equals_ignoring_case(up_to_nul(word), lower_case);
}

}  // namespace ae::resp
