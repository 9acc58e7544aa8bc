#pragma once

#include <cstddef>
#include <string_view>

#include "resp/request_reader.hpp"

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

}  // namespace ae::fuzz
