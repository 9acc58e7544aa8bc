#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "properties/checker/clause.hpp"

// The clauses of resp/SPEC.md.
namespace ae::conformance {

enum class Rule : std::uint8_t {
  multibulk,
  inline_form,
  unfinished,
  empty,
  binary,
  early_refusal,
  leading_zeros,
  well_formed,
  malformed,
  unknown,
  wording,
  wrong_arguments,
  split,
  split_malformed,
  large,
  limits,
  declared_size,
  connections,
  slow_reader,
  half_close,
  greeting,
  resp3,
  unknown_version,
  alive,
  // The rest are about commands, not the wire.
  commands,
  expiry,
  transactions,
  streams,
  misuse,
};

struct RespClause {
  std::string_view id;
  properties::Level level;
  std::string_view title;
};

// In the order of Rule.
inline constexpr std::array resp_clauses = [] {
  using enum properties::Level;
  return std::to_array<RespClause>({
      {"WIRE-1", must, "Multibulk requests are read, and answered in order"},
      {"WIRE-2", should, "Inline requests are split into words as Redis splits them"},
      {"WIRE-3", must, "An unfinished request gets no reply, and holds none back"},
      {"WIRE-4", should, "An empty request is skipped"},
      {"WIRE-5", must, "A word may hold any bytes, or none"},
      {"WIRE-6", may, "A header that cannot become valid may be dealt with before it ends"},
      {"WIRE-7", may, "A count or length may be taken with leading zeros"},
      {"REPLY-1", must, "Replies follow the grammar of the connection's version"},
      {"ERROR-1", should, "A malformed request gets an error, and ends the connection"},
      {"ERROR-2", must, "An unknown command gets one error, whatever bytes it holds"},
      {"ERROR-3", should, "Errors are in Redis's words"},
      {"ERROR-4", must,
       "A command with wrong arguments gets one reply, and the connection goes on"},
      {"SPLIT-1", must, "Requests get the same replies however they are split"},
      {"SPLIT-2", must, "A malformed request is refused however it is split"},
      {"SIZE-1", must, "A request of any size gets its reply, or an error"},
      {"SIZE-2", should, "No request is refused for a size that Redis takes"},
      {"SIZE-3", must, "A huge count or length is awaited or refused"},
      {"CONN-1", must, "Connections do not disturb one another"},
      {"CONN-2", must, "A client that reads late gets every reply"},
      {"CONN-3", should, "A client that has stopped sending still gets its replies"},
      {"HELLO-1", must, "HELLO answers with server, version and proto"},
      {"HELLO-2", must, "After HELLO, replies are in the version that it chose"},
      {"HELLO-3", should, "A version that is not spoken gets NOPROTO, and changes nothing"},
      {"ALIVE-1", must, "No case stops the server from serving another connection"},
      {"CMD-1", must, "Commands on strings, keys and the connection reply as recorded"},
      {"CMD-2", must, "Commands on expiry reply as recorded, and keys expire"},
      {"CMD-3", must, "Transactions reply as recorded"},
      {"CMD-4", must, "Generated streams get the reference's replies"},
      {"CMD-5", should, "A command that is misused is treated as Redis treats it"},
  });
}();
static_assert(resp_clauses.size() == static_cast<std::size_t>(Rule::misuse) + 1);

constexpr const RespClause& clause_of(Rule rule) {
  return resp_clauses.at(static_cast<std::size_t>(rule));
}

constexpr bool is_about_commands(Rule rule) { return rule >= Rule::commands; }

// Its cases are not well-formed requests, and they are what most often ends a server.
constexpr bool is_hostile(Rule rule) {
  using enum Rule;
  return rule == empty || rule == early_refusal || rule == leading_zeros || rule == malformed ||
         rule == declared_size;
}

}  // namespace ae::conformance
