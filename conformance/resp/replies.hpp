#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ae::conformance {

// What a server sent, in RESP2 or RESP3. It shares no code with the reply writer.
struct Replies {
  std::vector<std::string_view> whole;  // each complete reply
  std::string_view rest;                // what follows the last element
  bool malformed = false;               // whether `rest` can never become one
};

enum class Spelling : std::uint8_t {
  as_redis_writes,
  any_allowed,  // also ":+1", leading zeros, and attributes, which count as no element
};

Replies split_replies(std::string_view bytes, Spelling spelling = Spelling::as_redis_writes);

// How far into a reply the bytes before `Replies::rest` have come.
struct Depth {
  std::int64_t elements_owed = 1;
  std::int64_t owed_to_attributes = 0;
};

// Goes on from an earlier call's `rest`, so the first of `whole` may lack its beginning.
Replies split_more_replies(std::string_view bytes, Depth& depth);

// Each scalar and each aggregate's header, in order.
std::vector<std::string_view> elements_in(std::string_view bytes,
                                          Spelling spelling = Spelling::as_redis_writes);

// The integer, length or count that an element begins with, however it is spelled.
std::optional<std::int64_t> number_in(std::string_view element);

inline bool is_error(std::string_view reply) {
  return reply.starts_with('-') || reply.starts_with('!');
}

}  // namespace ae::conformance
