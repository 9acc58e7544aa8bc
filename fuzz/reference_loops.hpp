#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fuzz/harness.hpp"
#include "properties/checker/checker.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"

namespace ae::fuzz {

// The reference loop with one poller and one clock, on the simulated kernel.
class ReferenceLoop {
 public:
  explicit ReferenceLoop(const properties::Configuration& configuration)
      : name_(configuration.name),
        subject_(configuration.make()),
        dialect_(properties::probe(*subject_)) {}

  void require_conformance(const properties::Scenario& scenario) const {
    const auto violation = check(subject_->run(scenario, dialect_), dialect_).violation;
    if (!violation) return;
    fail(name_ + " breaks " + std::string{violation->clause.id()} + ": " + violation->message +
         "\n\n" + text(scenario));
  }

 private:
  std::string name_;
  std::unique_ptr<properties::Subject> subject_;
  properties::Dialect dialect_;
};

inline const std::vector<ReferenceLoop>& reference_loops() {
  static const std::vector<ReferenceLoop> loops = [] {
    const auto configurations = properties::reference_configurations();
    return std::vector<ReferenceLoop>{configurations.begin(), configurations.end()};
  }();
  return loops;
}

}  // namespace ae::fuzz
