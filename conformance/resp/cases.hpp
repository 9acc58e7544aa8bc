#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/cases/requests.hpp"

namespace ae::conformance {

// All that a server does on one connection.
struct Answer {
  std::string bytes;
  bool closed = false;

  bool operator==(const Answer&) const = default;
};

// What to send to an empty server on a new connection, and what must come of it.
struct Case {
  std::string name;
  std::string send;
  std::vector<std::size_t> cuts;  // where in `send` one write ends and the next begins, ascending
  Answer expected;
  Pause pause{};

  // Views of `send`, none empty unless it is. It is also cut at the pause.
  [[nodiscard]] std::vector<std::string_view> pieces() const;

  [[nodiscard]] bool pauses() const { return pause.length.count() > 0; }
  [[nodiscard]] bool pauses_before(std::string_view piece) const {
    return pauses() && piece.data() == send.data() + pause.at;
  }
};

// One case on each line, as docs/resp-conform.md describes. Throws FormatError.
std::vector<Case> parse_cases(std::string_view text);
std::string as_line(const Case& one);

// Those on which Redis 7.0.15, Redis 8.8.0 and Valkey 9.1.0 agree: the recorded ones, and some in
// which a deadline passes.
std::vector<Case> built_in_cases();

}  // namespace ae::conformance
