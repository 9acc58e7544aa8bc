#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace ae::fuzz {

// Each can be switched off. A crash is a finding whatever they say.
struct Oracles {
  bool values = true;      // a well-formed request or reply parses as its value
  bool splitting = true;   // the result does not depend on how the bytes are split
  bool error_text = true;  // and neither does the text of an error
  bool round_trip = true;  // requests that were parsed and written out parse the same again
  bool memory = true;      // the parser holds no more than is claimed below
};

enum class Protocols : std::uint8_t { both = 0, resp2 = 2, resp3 = 3 };

// What an adapter says of its parser. Within these limits the parser has to be right. Beyond them
// it may refuse, but it still may not crash.
struct Claims {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  std::size_t longest_string = unlimited;   // bytes after a length
  std::size_t longest_line = unlimited;     // bytes between a type and its CRLF
  std::size_t longest_message = unlimited;  // bytes of one request or reply on the wire
  std::size_t most_elements = unlimited;    // in one aggregate, where a pair counts as two
  std::size_t deepest_nesting = unlimited;  // aggregates, one inside another

  // It holds at most the sum of these, in bytes. The last two are for a parser that makes room for
  // a count or a length as soon as it reads it, up to the limits above.
  std::size_t memory_at_rest = std::size_t{1} << 20U;
  std::size_t memory_per_byte = 64;
  std::size_t memory_per_declared_element = 0;
  std::size_t memory_per_declared_byte = 0;

  // The rest but `oracles` is about replies. A type is named by its first byte on the wire.
  Protocols protocols = Protocols::both;
  std::string_view lacks{};   // "!|": it reads neither bulk errors nor attributes
  std::string_view merges{};  // "+$ ~*": it gives simple strings as bulk ones, and sets as arrays
  bool drops_attributes = false;

  Oracles oracles{};
};

}  // namespace ae::fuzz
