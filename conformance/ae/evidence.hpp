#pragma once

#include "conformance/ae/assessment.hpp"
#include "conformance/ae/target.hpp"
#include "properties/subjects/dialect.hpp"

namespace ae::conformance {

// Runs the scenario of each finding again, to add where the subject crashed or went wrong, and what
// it printed; and, if we have its source, what AddressSanitizer and UBSan say.
void add_evidence(Assessment& assessment, const Target& target, const properties::Dialect& dialect);

}  // namespace ae::conformance
