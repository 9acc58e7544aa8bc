#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "resp/request_reader.hpp"

namespace ae::fuzz {

// Enough to pass the small limits that the fuzzers set, and little enough to trickle.
inline constexpr std::size_t longest_expansion = 8'000;

using Words = std::vector<std::string>;

struct Requests {
  std::vector<Words> whole;
  bool malformed = false;  // what follows them
};

inline Requests requests_in(std::string_view bytes, const resp::RequestLimits& limits = {}) {
  Requests requests;
  resp::RequestReader reader;
  for (resp::Batch batch; reader.read(bytes, batch, limits);) {
    for (const resp::Request words : batch) requests.whole.emplace_back(words.begin(), words.end());
  }
  requests.malformed = reader.error().has_value();
  return requests;
}

}  // namespace ae::fuzz
