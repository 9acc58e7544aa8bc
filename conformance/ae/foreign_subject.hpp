#pragma once

#include <memory>

#include "conformance/ae/binary.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::conformance {

// The ae inside someone else's binary. It runs in child processes, so that a crash, an abort or a
// spin is the last event of a trace. Throws CannotJudge if it does not start.
std::unique_ptr<properties::Subject> start_subject(const Binary& binary);

}  // namespace ae::conformance
