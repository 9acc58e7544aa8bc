#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A client's bytes, divided where Redis divides them.
namespace ae::conformance {

using Words = std::vector<std::string>;

// The kinds of input that resp/SPEC.md tells apart. Nothing follows one of the last five.
enum class Form : std::uint8_t {
  multibulk,
  inline_words,
  empty,       // a blank line, or a count below 1
  unfinished,  // more bytes would make it a request
  oversized,   // unfinished, and it declares more than a server has to take
  doomed,      // no bytes would make it a request, but Redis waits for the end of its line
  padded,      // a number has leading zeros, which the protocol allows and Redis does not
  malformed,
};

// No case sends a longer word, or more words in a request.
inline constexpr std::size_t largest_size = std::size_t{1} << 20U;

// Time that must pass, once the earlier requests have been answered.
struct Pause {
  std::size_t at = 0;
  std::chrono::milliseconds length{};
};

// It keeps its own cuts, so that taking another request away does not move them.
struct Request {
  Form form;
  std::string bytes;
  Words words{};                    // if it is a command
  std::vector<std::size_t> cuts{};  // a new write begins at each of these bytes; ascending
  Pause pause{};

  [[nodiscard]] bool is_command() const { return form <= Form::inline_words; }
  [[nodiscard]] bool is_last() const { return form >= Form::unfinished; }
  [[nodiscard]] bool pauses() const { return pause.length.count() > 0; }
  [[nodiscard]] std::string command() const;  // in upper case; empty if it is none
};

std::vector<Request> requests_in(std::string_view bytes);

Request multibulk(Words words);

// `spelling`, with the cuts and the pause of `old` beside the same bytes, where those remain.
Request respelled(const Request& old, Request spelling);

}  // namespace ae::conformance
