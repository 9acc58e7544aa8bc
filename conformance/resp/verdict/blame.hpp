#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "conformance/resp/cases/traits.hpp"
#include "conformance/resp/verdict/examiner.hpp"

namespace ae::conformance {

// Requests that a server is likely to get wrong together.
struct Shape {
  Shape(const Request& request, std::string_view reply);

  std::string command;
  std::size_t words;
  std::string outcome;  // the type of the reply, or the start of the error

  bool operator==(const Shape&) const = default;
};

struct Finding {
  Rule rule;  // after a death it is broken as well as ALIVE-1
  Case witness;
  Difference difference;
  std::optional<Trait> trait{};  // without which the witness passes

  [[nodiscard]] bool is_fatal() const { return difference.kind == Difference::Kind::death; }

  // Of the request that went wrong.
  [[nodiscard]] Shape shape() const;
};

// Sends the case, and then takes each trait out in turn. Those without which it passes stay in the
// witness, and the first of them names the clause. If none does, a command is at fault. Nothing if
// the case passes.
std::optional<Finding> blame(Examiner& examiner, Case one, Patience patience);

// For when no experiment can be made: the server is gone, or the failure does not repeat.
Finding at_face_value(Case one, Difference difference);

}  // namespace ae::conformance
