#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string_view>

#include "conformance/resp/cases/case.hpp"

// What can make a case harder than one plain request. Each trait puts a clause to the test, and
// can be taken out: that is how a failure is blamed, and how later cases are steered around it.
namespace ae::conformance {

enum class Trait : std::uint8_t {
  other_resets,
  short_writes,
  many_connections,
  half_close,
  slow_reader,
  cuts,
  tail,
  empty_requests,
  inline_form,
  pipelining,
  size,
  hello,
  transaction,
  unknown_command,
  misuse,
  binary,
};

// From the outside in. Of those that a failure needs, the first takes the blame.
inline constexpr std::array all_traits{Trait::other_resets,
                                       Trait::short_writes,
                                       Trait::many_connections,
                                       Trait::half_close,
                                       Trait::slow_reader,
                                       Trait::cuts,
                                       Trait::tail,
                                       Trait::empty_requests,
                                       Trait::inline_form,
                                       Trait::pipelining,
                                       Trait::size,
                                       Trait::hello,
                                       Trait::transaction,
                                       Trait::unknown_command,
                                       Trait::misuse,
                                       Trait::binary};

// The traits from `size` on change the replies, so only a modelled case can be said to have them.
bool has(const Case& one, Trait trait);
Case without(Case one, Trait trait);
Rule rule_for(const Case& one, Trait trait);

// Whether Redis refuses its arguments, or forgives them by a habit that no document promises.
bool is_misuse(const Request& request, std::string_view reply);

// The clause that a wrong reply to this request breaks, when the wire plays no part.
Rule rule_for_command(const Case& one, const Request& request);

// For a case that was read from a file.
Rule aim_of(const Case& one);

// The clauses that have held if the case passes.
std::set<Rule> rules_tested_by(const Case& one);

}  // namespace ae::conformance
