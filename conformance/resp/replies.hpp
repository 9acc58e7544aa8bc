#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ae::conformance {

// What a server sent, in RESP2 or RESP3. It shares no code with the reply writer.
struct Replies {
  std::vector<std::string_view> whole;     // each complete reply
  std::vector<std::string_view> elements;  // each scalar and each aggregate's header, in order
  std::string_view rest;                   // what follows the last element
  bool malformed = false;                  // whether `rest` can never become one
};

enum class Spelling : std::uint8_t {
  as_redis_writes,
  any_allowed,  // also ":+1", leading zeros, and attributes, which are left out of `elements`
};

Replies split_replies(std::string_view bytes, Spelling spelling = Spelling::as_redis_writes);

// The integer, length or count that an element begins with, however it is spelled.
std::optional<std::int64_t> number_in(std::string_view element);

inline bool is_error(std::string_view reply) {
  return reply.starts_with('-') || reply.starts_with('!');
}

}  // namespace ae::conformance
