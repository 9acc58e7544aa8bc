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

// The element at the start of `bytes`, or nothing if it is malformed.
std::optional<Element> first_element(std::string_view bytes, Spelling spelling) {
  const bool is_strict = spelling == Spelling::as_redis_writes;
  const auto is_one_of = [&](std::string_view types) {
    return types.find(bytes.front()) != std::string_view::npos;
  };
  if (!is_one_of("+-_#,(:$=!*~>%|") || (is_strict && is_one_of("|"))) return std::nullopt;
  const std::size_t end = bytes.find_first_of(crlf);
  if (end == std::string_view::npos || bytes.substr(end) == "\r") return Element{};
  if (bytes.substr(end, crlf.size()) != crlf) return std::nullopt;
  const std::size_t header = end + crlf.size();
  if (is_one_of("+-_#,(")) return Element{header};

  const auto number = number_in(bytes);
  if (!number || (is_strict && std::to_string(*number) != bytes.substr(1, end - 1)))
    return std::nullopt;
  if (is_one_of(":") || (*number == -1 && is_one_of("$*"))) return Element{header};
  if (*number < 0 || *number > INT32_MAX) return std::nullopt;
  if (is_one_of("*~>%|")) return Element{header, is_one_of("%|") ? 2 * *number : *number};

  const std::size_t terminator = header + static_cast<std::size_t>(*number);
  if (bytes.size() < terminator + crlf.size()) return Element{};
  if (bytes.substr(terminator, crlf.size()) != crlf) return std::nullopt;
  return Element{terminator + crlf.size()};
}

}  // namespace

std::optional<std::int64_t> number_in(std::string_view element) {
  std::string_view digits = element.substr(1, element.find('\r') - 1);
  if (element.starts_with(":+") && !element.starts_with(":+-")) digits.remove_prefix(1);
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

Replies split_replies(std::string_view bytes, Spelling spelling) {
  Replies replies{.whole = {}, .elements = {}, .rest = bytes};
  const char* reply_begin = bytes.data();
  std::int64_t elements_owed = 1;
  std::int64_t owed_to_attributes = 0;
  while (!replies.rest.empty()) {
    const auto element = first_element(replies.rest, spelling);
    replies.malformed = !element;
    if (!element || element->size == 0) break;
    const std::string_view text = replies.rest.substr(0, element->size);
    replies.rest.remove_prefix(element->size);
    // An attribute stands before a value, and is none itself.
    if (text.starts_with('|') || owed_to_attributes > 0) {
      owed_to_attributes += element->children - (text.starts_with('|') ? 0 : 1);
      continue;
    }
    replies.elements.push_back(text);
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
