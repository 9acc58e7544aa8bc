#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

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

  [[nodiscard]] std::vector<std::string_view> pieces() const;
};

// One case on each line, as docs/resp-conform.md describes. Throws FormatError.
std::vector<Case> parse_cases(std::string_view text);
std::string as_line(const Case& one);

// Those on which Redis 7.0.15, Redis 8.8.0 and Valkey 9.1.0 agree.
std::vector<Case> recorded_cases();

}  // namespace ae::conformance
