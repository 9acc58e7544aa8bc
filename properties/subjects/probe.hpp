#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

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

// A loop that is ready to be judged.
struct Probed {
  Probed(std::string called, std::unique_ptr<Subject> loop)
      : name(std::move(called)), subject(std::move(loop)), dialect(probe(*subject)) {}

  std::string name;
  std::unique_ptr<Subject> subject;
  Dialect dialect;
};

std::string text(const Dialect& dialect);

}  // namespace ae::properties
