#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/kit/parsed.hpp"

namespace ae::fuzz {

// A hash of one message that does not depend on the order within its maps, attributes and sets,
// which the protocol leaves open.
struct Fingerprint {
  std::uint64_t hash = 0;
  bool has_repeats = false;  // of a key or a member, which a parser may keep or drop

  bool operator==(const Fingerprint&) const = default;
};

// One for each message, and one more if the last is unfinished.
std::vector<Fingerprint> fingerprints_of(const Parsed& parsed);

}  // namespace ae::fuzz
