#pragma once

#include <string>
#include <vector>

#include "fuzz/harness.hpp"
#include "properties/checker/checker.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"

namespace ae::fuzz {

// The reference loop with each poller and clock, on the simulated kernel.
inline const std::vector<properties::Probed>& reference_loops() {
  static const std::vector<properties::Probed> loops = [] {
    std::vector<properties::Probed> probed;
    for (const auto& configuration : properties::reference_configurations()) {
      probed.emplace_back(configuration.name, configuration.make());
    }
    return probed;
  }();
  return loops;
}

inline void require_conformance(const properties::Probed& loop,
                                const properties::Scenario& scenario) {
  const auto verdict = check(loop.subject->run(scenario, loop.dialect), loop.dialect);
  if (verdict.breaches.empty()) return;
  const properties::Breach& breach = verdict.breaches.front();
  fail(loop.name + " breaks " + std::string{breach.clause.id()} + ": " + breach.message + "\n\n" +
       text(scenario));
}

}  // namespace ae::fuzz
