#include "conformance/resp/replies.hpp"

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

namespace ae::conformance {
namespace {

constexpr std::string_view crlf = "\r\n";

struct Element {
  std::size_t size = 0;  // 0 while it is incomplete
  std::int64_t children = 0;
};

std::optional<std::int64_t> canonical_integer(std::string_view text) {
  std::int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text ? std::optional{value} : std::nullopt;
}

// The element at the start of `bytes`, or nothing if it is malformed.
std::optional<Element> first_element(std::string_view bytes) {
  const auto is_one_of = [&](std::string_view types) {
    return types.find(bytes.front()) != std::string_view::npos;
  };
  if (!is_one_of("+-_#,(:$=!*~>%")) return std::nullopt;
  const std::size_t end = bytes.find_first_of(crlf);
  if (end == std::string_view::npos || bytes.substr(end) == "\r") return Element{};
  if (bytes.substr(end, crlf.size()) != crlf) return std::nullopt;
  const std::size_t header = end + crlf.size();
  if (is_one_of("+-_#,(")) return Element{header};

  const auto number = canonical_integer(bytes.substr(1, end - 1));
  if (!number) return std::nullopt;
  if (is_one_of(":") || (*number == -1 && is_one_of("$*"))) return Element{header};
  if (*number < 0 || *number > INT32_MAX) return std::nullopt;
  if (is_one_of("*~>%")) return Element{header, is_one_of("%") ? 2 * *number : *number};

  const std::size_t terminator = header + static_cast<std::size_t>(*number);
  if (bytes.size() < terminator + crlf.size()) return Element{};
  if (bytes.substr(terminator, crlf.size()) != crlf) return std::nullopt;
  return Element{terminator + crlf.size()};
}

}  // namespace

Replies split_replies(std::string_view bytes) {
  Replies replies{.whole = {}, .elements = {}, .rest = bytes};
  const char* reply_begin = bytes.data();
  std::int64_t elements_owed = 1;
  while (!replies.rest.empty()) {
    const auto element = first_element(replies.rest);
    replies.malformed = !element;
    if (!element || element->size == 0) break;
    replies.elements.push_back(replies.rest.substr(0, element->size));
    replies.rest.remove_prefix(element->size);
    elements_owed += element->children - 1;
    if (elements_owed == 0) {
      replies.whole.emplace_back(reply_begin, replies.rest.data());
      reply_begin = replies.rest.data();
      elements_owed = 1;
    }
  }
  return replies;
}

}  // namespace ae::conformance
