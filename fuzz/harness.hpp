#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// What every fuzzer shares.
namespace ae::fuzz {

// Each fuzzer defines this. It returns if every oracle holds.
void test_one(std::string_view input);

// Prints the reason and aborts, which is how an engine learns of a finding.
[[noreturn]] void fail(std::string_view reason);

inline void require(bool holds, std::string_view reason) {
  if (!holds) fail(reason);
}

// Prints the start of the bytes, escaped.
void show(std::string_view label, std::string_view bytes);

// Prints both from just before their first difference.
void show_difference(std::string_view expected, std::string_view actual);

inline void require_same(std::string_view expected, std::string_view actual,
                         std::string_view reason) {
  if (expected == actual) return;
  show_difference(expected, actual);
  fail(reason);
}

inline std::span<const std::uint8_t> bytes_of(std::string_view input) {
  return {reinterpret_cast<const std::uint8_t*>(input.data()), input.size()};
}

// The same on every platform, so that a finding replays anywhere.
std::uint64_t seed_from(std::string_view input);

// The input with each `{N}x` replaced by N times x, and each `{N:text}` by N times the text, so
// that short files reach long limits. All of them come to no more than `allowance` bytes.
std::string expanded(std::string_view input, std::size_t allowance);
void expand(std::string_view input, std::size_t allowance, std::string& out);  // which it replaces

}  // namespace ae::fuzz
