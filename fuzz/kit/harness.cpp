#include "fuzz/harness.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>

namespace ae::fuzz {
namespace {

struct Repetition {
  std::size_t times;
  std::string_view text;
  std::string_view rest;  // of the input
};

// `input` starts just after a brace.
std::optional<Repetition> repetition_in(std::string_view input) {
  std::size_t times = 0;
  const auto [end, error] = std::from_chars(input.data(), input.data() + input.size(), times);
  input.remove_prefix(static_cast<std::size_t>(end - input.data()));
  if (error != std::errc{} || input.size() < 2) return std::nullopt;
  if (input.front() == '}') return Repetition{times, input.substr(1, 1), input.substr(2)};
  const std::size_t brace = input.find('}');
  if (input.front() != ':' || brace == std::string_view::npos || brace == 1) return std::nullopt;
  return Repetition{times, input.substr(1, brace - 1), input.substr(brace + 1)};
}

// Each step doubles what is there.
void append_repeated(std::string& out, std::string_view text, std::size_t times) {
  const std::size_t start = out.size();
  const std::size_t end = start + times * text.size();
  out.reserve(end);
  if (times > 0) out += text;
  while (out.size() < end) out.append(out, start, end - out.size());
}

}  // namespace

void fail(std::string_view reason) {
  std::fprintf(stderr, "ORACLE BROKEN: %.*s\n", static_cast<int>(reason.size()), reason.data());
  std::abort();
}

void show(std::string_view label, std::string_view bytes) {
  constexpr std::size_t most_shown = 240;
  std::fprintf(stderr, "%.*s \"", static_cast<int>(label.size()), label.data());
  for (const std::uint8_t byte : bytes_of(bytes.substr(0, most_shown))) {
    if (byte == '\r' || byte == '\n') {
      std::fputs(byte == '\r' ? "\\r" : "\\n", stderr);
    } else {
      const bool plain = byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"';
      std::fprintf(stderr, plain ? "%c" : "\\x%02x", byte);
    }
  }
  std::fputs(bytes.size() > most_shown ? "\"...\n" : "\"\n", stderr);
}

void show_difference(std::string_view expected, std::string_view actual) {
  constexpr std::size_t context = 60;
  const auto agreed =
      static_cast<std::size_t>(std::ranges::mismatch(expected, actual).in1 - expected.begin());
  const std::size_t from = agreed - std::min(agreed, context);
  if (from > 0) std::fprintf(stderr, "From byte %zu:\n", from);
  show("  expected", expected.substr(from));
  show("  actual  ", actual.substr(from));
}

std::uint64_t seed_from(std::string_view input) {
  std::uint64_t seed = 0;
  for (const std::uint8_t byte : bytes_of(input)) seed = seed * 257 + byte;
  return seed;
}

std::string expanded(std::string_view input, std::size_t allowance) {
  std::string out;
  expand(input, allowance, out);
  return out;
}

void expand(std::string_view input, std::size_t allowance, std::string& out) {
  out.clear();
  for (std::size_t brace = 0; (brace = input.find('{')) != std::string_view::npos;) {
    out += input.substr(0, brace);
    input.remove_prefix(brace + 1);
    const std::optional<Repetition> repetition = repetition_in(input);
    if (!repetition || repetition->times > allowance / repetition->text.size()) {
      out += '{';
      continue;
    }
    append_repeated(out, repetition->text, repetition->times);
    allowance -= repetition->times * repetition->text.size();
    input = repetition->rest;
  }
  out += input;
}

}  // namespace ae::fuzz
