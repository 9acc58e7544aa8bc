#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// What every fuzzer shares. It needs only the standard library, so that it can be copied.
namespace ae::fuzz {

// Each fuzzer defines this. It returns if every oracle holds.
void test_one(std::string_view input);

// Prints the reason and aborts, which is how an engine learns of a finding.
[[noreturn]] void fail(std::string_view reason);

inline void require(bool holds, std::string_view reason) {
  if (!holds) fail(reason);
}

// On failure, shows both from just before their first difference.
void require_same(std::string_view expected, std::string_view actual, std::string_view reason);

inline std::span<const std::uint8_t> bytes_of(std::string_view input) {
  return {reinterpret_cast<const std::uint8_t*>(input.data()), input.size()};
}

// The same on every platform, so that a finding replays anywhere.
std::uint64_t seed_from(std::string_view input);

// The input with each `{N}x` replaced by N times x, so that short files reach long limits. All
// the Ns come to no more than `allowance`.
std::string expanded(std::string_view input, std::size_t allowance);

std::size_t heap_in_use();

}  // namespace ae::fuzz
