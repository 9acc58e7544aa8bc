#include "fuzz/harness.hpp"

#include <malloc.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

// A sanitizer brings its own allocator, and with it this function.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ae::fuzz::test_one({reinterpret_cast<const char*>(data), size});
  return 0;
}

namespace ae::fuzz {
namespace {

void show(const char* label, std::string_view bytes) {
  std::fprintf(stderr, "%s \"", label);
  for (const char byte : bytes) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"';
    std::fprintf(stderr, plain ? "%c" : "\\x%02x", static_cast<unsigned char>(byte));
  }
  std::fputs("\"\n", stderr);
}

}  // namespace

void fail(std::string_view reason) {
  std::fprintf(stderr, "ORACLE BROKEN: %.*s\n", static_cast<int>(reason.size()), reason.data());
  std::abort();
}

void require_same(std::string_view expected, std::string_view actual, std::string_view reason) {
  if (expected == actual) return;
  constexpr std::size_t context = 60;
  const auto agreed =
      static_cast<std::size_t>(std::ranges::mismatch(expected, actual).in1 - expected.begin());
  const std::size_t from = agreed - std::min(agreed, context);
  std::fprintf(stderr, "From byte %zu:\n", from);
  show("  expected", expected.substr(from, 3 * context));
  show("  actual  ", actual.substr(from, 3 * context));
  fail(reason);
}

std::uint64_t seed_from(std::string_view input) {
  std::uint64_t seed = 0;
  for (const std::uint8_t byte : bytes_of(input)) seed = seed * 257 + byte;
  return seed;
}

std::string expanded(std::string_view input, std::size_t allowance) {
  std::string out;
  for (std::size_t brace = 0; (brace = input.find('{')) != std::string_view::npos;) {
    out += input.substr(0, brace);
    input.remove_prefix(brace + 1);
    std::size_t times = 0;
    const auto [end, error] = std::from_chars(input.data(), input.data() + input.size(), times);
    const std::string_view rest = input.substr(static_cast<std::size_t>(end - input.data()));
    if (error != std::errc{} || times > allowance || rest.size() < 2 || rest[0] != '}') {
      out += '{';
      continue;
    }
    out.append(times, rest[1]);
    allowance -= times;
    input = rest.substr(2);
  }
  return out += input;
}

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace ae::fuzz
