#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "conformance/resp/cases/case.hpp"
#include "conformance/resp/contact/server_under_test.hpp"

namespace ae::conformance {

// How far an answer is from the one expected.
struct Difference {
  enum class Degree : std::uint8_t { none, wording, manner, substance, death };

  enum class Kind : std::uint8_t {
    none,
    allowed,        // unlike Redis, as a MAY permits
    wording,        // of an error
    badly_refused,  // a malformed request gets no error, or does not end the connection
    wrong,          // another reply
    refused,        // an error in place of a reply
    accepted,       // a reply in place of an error
    left_open,
    // The rest leave requests and replies out of step.
    garbled,
    stalled,
    closed,
    extra,
    death,
  };

  Kind kind = Kind::none;
  std::string detail{};
  std::size_t at = 0;  // the request whose reply it is
  bool follows_an_error = false;

  [[nodiscard]] Degree degree() const;
  [[nodiscard]] bool is_out_of_step() const { return kind >= Kind::garbled; }
};

// The gravest on any connection, and the first of those.
Difference compare(const Case& one, const Observation& seen);

}  // namespace ae::conformance
