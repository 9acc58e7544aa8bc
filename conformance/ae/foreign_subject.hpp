#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "conformance/ae/binary.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::conformance {

// For whoever wants more of a run than its trace.
struct Observer {
  std::function<void(const Crash&)> on_death{};
  std::function<std::optional<std::size_t>()> abort_at{};  // an index in the next trace
};

// The ae inside someone else's binary. It runs in child processes, so that a crash, an abort or a
// spin is the last event of a trace. Throws CannotJudge if it does not start.
std::unique_ptr<properties::Subject> start_subject(const Binary& binary, Observer observer = {});

}  // namespace ae::conformance
