#pragma once

#include <stdexcept>
#include <string>

#include "properties/subjects/dialect.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// The subject cannot be judged. The message says why, and what to do.
class CannotJudge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Finds a subject's dialect by experiment. Throws CannotJudge if its clock or its poller does not
// land on the simulated kernel.
Dialect probe(Subject& subject);

std::string text(const Dialect& dialect);

}  // namespace ae::properties
