#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "conformance/resp/cases.hpp"
#include "conformance/resp/replies.hpp"
#include "resp/words.hpp"

namespace ae::conformance {

// How far an answer is from the one expected.
struct Difference {
  enum class Degree : std::uint8_t { none, wording, substance };

  Degree degree = Degree::none;
  std::string detail{};
};

namespace comparison {

inline std::string shown(std::string_view bytes) {
  constexpr std::size_t longest = 120;
  return fmt::format("{:?}{}", bytes.substr(0, longest), bytes.size() > longest ? "..." : "");
}

// Clients act on an error's first word, such as ERR or EXECABORT. The rest is for people.
inline bool are_the_same_error(std::string_view first, std::string_view second) {
  const auto code = [](std::string_view error) {
    return error.substr(0, error.find_first_of(" \r"));
  };
  return first.starts_with('-') && code(first) == code(second);
}

inline bool has_counted_down(std::string_view expected, std::string_view actual,
                             std::chrono::seconds elapsed) {
  const auto integer = [](std::string_view element) {
    return element.starts_with(':') ? resp::parse_integer(element.substr(1, element.size() - 3))
                                    : std::nullopt;
  };
  const auto from = integer(expected);
  const auto to = integer(actual);
  return from && to && *to > 0 && *to <= *from && *from - *to <= elapsed.count();
}

}  // namespace comparison

// A time to live may have fallen by `elapsed`.
inline Difference compare(const Answer& expected, const Answer& actual,
                          std::chrono::seconds elapsed) {
  using namespace comparison;
  using enum Difference::Degree;
  const Replies owed = split_replies(expected.bytes);
  const Replies given = split_replies(actual.bytes);
  Difference difference;
  const std::size_t common = std::min(owed.elements.size(), given.elements.size());
  for (std::size_t i = 0; i < common; ++i) {
    const std::string_view right = owed.elements[i];
    const std::string_view element = given.elements[i];
    if (element == right || has_counted_down(right, element, elapsed)) continue;
    std::string detail = fmt::format("it sends {} in place of {}", shown(element), shown(right));
    if (!are_the_same_error(right, element)) return {substance, detail};
    if (difference.degree == none) difference = {wording, detail};
  }

  const auto after_common = [&](const Replies& replies) {
    return common < replies.elements.size() ? replies.elements[common] : replies.rest;
  };
  const std::string_view missing = after_common(owed);
  const std::string_view extra = after_common(given);
  if (missing == extra) {
    if (actual.closed == expected.closed) return difference;
    return {substance,
            actual.closed ? "it closes the connection" : "it leaves the connection open"};
  }
  if (missing.empty()) return {substance, fmt::format("it also sends {}", shown(extra))};
  const std::string deed = !extra.empty()  ? "sends " + shown(extra)
                           : actual.closed ? "closes the connection"
                                           : "stalls";
  return {substance, fmt::format("it {} where {} is due", deed, shown(missing))};
}

}  // namespace ae::conformance
