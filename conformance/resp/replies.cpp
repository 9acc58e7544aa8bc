#include "conformance/resp/replies.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

namespace ae::conformance {
namespace {

constexpr std::string_view crlf = "\r\n";

struct Element {
  std::size_t size = 0;  // 0 while it is incomplete
  std::int64_t children = 0;
};

bool starts_with_crlf(std::string_view bytes) { return bytes.substr(0, crlf.size()) == crlf; }

std::optional<std::int64_t> number_on(std::string_view line) {
  std::string_view digits = line.substr(1);
  const bool has_plus = line.starts_with(':') && digits.starts_with('+');
  if (has_plus && !digits.starts_with("+-")) digits.remove_prefix(1);
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

// With no "+", no leading zero and no "-0".
bool is_canonical(std::string_view digits) {
  return digits == "0" ||
         !(digits.starts_with('+') || digits.starts_with('0') || digits.starts_with("-0"));
}

// The element at the start of `bytes`, or nothing if it is malformed.
std::optional<Element> first_element(std::string_view bytes, Spelling spelling) {
  const bool is_strict = spelling == Spelling::as_redis_writes;
  const auto is_one_of = [type = bytes.front()](auto... types) { return ((type == types) || ...); };
  const bool is_line = is_one_of('+', '-', '_', '#', ',', '(');
  const bool is_aggregate = is_one_of('*', '~', '>', '%') || (is_one_of('|') && !is_strict);
  if (!is_line && !is_aggregate && !is_one_of(':', '$', '=', '!')) return std::nullopt;
  const auto ends_line = [](char byte) { return byte == '\r' || byte == '\n'; };
  const std::string_view line{bytes.begin(), std::ranges::find_if(bytes, ends_line)};
  const std::string_view after = bytes.substr(line.size());
  if (after.empty() || after == "\r") return Element{};
  if (!starts_with_crlf(after)) return std::nullopt;
  const std::size_t header = line.size() + crlf.size();
  if (is_line) return Element{header};

  const auto number = number_on(line);
  if (!number || (is_strict && !is_canonical(line.substr(1)))) return std::nullopt;
  if (is_one_of(':') || (*number == -1 && is_one_of('$', '*'))) return Element{header};
  if (*number < 0 || *number > INT32_MAX) return std::nullopt;
  if (is_aggregate) return Element{header, is_one_of('%', '|') ? 2 * *number : *number};

  const std::size_t terminator = header + static_cast<std::size_t>(*number);
  if (bytes.size() < terminator + crlf.size()) return Element{};
  if (!starts_with_crlf(bytes.substr(terminator))) return std::nullopt;
  return Element{terminator + crlf.size()};
}

Replies split(std::string_view bytes, Spelling spelling, Depth& depth,
              std::vector<std::string_view>* elements = nullptr) {
  Replies replies{.whole = {}, .rest = bytes};
  const char* reply_begin = bytes.data();
  auto& [elements_owed, owed_to_attributes] = depth;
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
    if (elements != nullptr) elements->push_back(text);
    elements_owed += element->children - 1;
    if (elements_owed == 0) {
      replies.whole.emplace_back(reply_begin, replies.rest.data());
      reply_begin = replies.rest.data();
      elements_owed = 1;
    }
  }
  return replies;
}

}  // namespace

std::optional<std::int64_t> number_in(std::string_view element) {
  return number_on(element.substr(0, element.find('\r')));
}

Replies split_replies(std::string_view bytes, Spelling spelling) {
  Depth depth;
  return split(bytes, spelling, depth);
}

Replies split_more_replies(std::string_view bytes, Depth& depth) {
  return split(bytes, Spelling::any_allowed, depth);
}

std::vector<std::string_view> elements_in(std::string_view bytes, Spelling spelling) {
  std::vector<std::string_view> elements;
  Depth depth;
  split(bytes, spelling, depth, &elements);
  return elements;
}

}  // namespace ae::conformance
