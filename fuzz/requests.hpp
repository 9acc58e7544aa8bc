#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "resp/request_reader.hpp"
#include "resp/words.hpp"

namespace ae::fuzz {

// Enough to pass the small limits that the fuzzers set, and little enough to trickle.
inline constexpr std::size_t longest_expansion = 8'000;

// Visits each whole request. False if what follows them is malformed.
bool visit_requests(std::string_view bytes, const resp::RequestLimits& limits, auto visit) {
  resp::RequestReader reader;
  for (resp::Batch batch; reader.read(bytes, batch, limits);) {
    for (const resp::Request words : batch) visit(words);
  }
  return !reader.error();
}

inline bool has_any(resp::Request words, std::initializer_list<std::string_view> options) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::any_of(options, [&](auto one) { return resp::is_option(word, one); });
  });
}

inline bool may_set_a_deadline(resp::Request words) {
  return has_any(words, {"ex", "px", "exat", "pxat"}) ||
         has_any(words.first(1), {"expire", "pexpire", "pexpireat"});
}

}  // namespace ae::fuzz
