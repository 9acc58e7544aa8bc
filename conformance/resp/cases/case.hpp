#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/answer.hpp"
#include "conformance/resp/cases/requests.hpp"
#include "conformance/resp/clauses.hpp"

namespace ae::conformance {

// What to send on a new connection to a server that has none of its keys, and what must come of it.
struct Case {
  std::string name;
  std::vector<Request> requests;
  Rule aim = Rule::multibulk;
  Answer expected{};
  bool is_modelled = false;  // the reference gives `expected`, so it can answer for variations too

  std::size_t connections = 1;  // each sends the same, with a mark of its own, and they take turns
  bool pipelined = true;        // or else each request waits for the reply before it
  bool slow_reader = false;     // nothing is read for as long as the server takes more
  bool half_close = false;      // after the last byte
  bool short_writes = false;    // the server can write only a few bytes ahead of the reading
  bool other_resets = false;    // other clients come, and are reset in the middle of a request
  bool lingers = false;         // between pieces, however many there are; files do not keep this

  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] std::vector<std::size_t> cuts() const;  // in `bytes()`
  [[nodiscard]] std::size_t commands() const;
  [[nodiscard]] bool pauses() const;

  // The last request, if it is no command and is owed only what Redis gives such a one.
  [[nodiscard]] const Request* tail() const;

  // The reply that each request is owed, or an empty view. They point into `expected`.
  [[nodiscard]] std::vector<std::string_view> replies() const;
};

// With the reference's answer as the expected one.
Case modelled(Case one);

Case with_cuts(Case one, const std::vector<std::size_t>& cuts);

// What is sent in one write, or in as few as the server allows.
struct Piece {
  std::size_t begin;
  std::size_t end;
  std::size_t after_replies = 0;  // it waits until so many have come
  std::chrono::milliseconds pause{};
};

std::vector<Piece> pieces_of(const Case& one);

}  // namespace ae::conformance
