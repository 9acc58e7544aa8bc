#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "properties/scenario/scenario.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"

namespace ae::properties {

// A loop under test, wherever it runs.
class Subject {
 public:
  static constexpr std::size_t most_at_once = 16;

  virtual ~Subject() = default;

  // What is known of the dialect without running anything. `probe` finds the rest.
  [[nodiscard]] virtual Dialect declared_dialect() const = 0;

  // The trace is valid until the next run.
  virtual Trace run(const Scenario& scenario, const Dialect& dialect) = 0;

  // Runs the first, and as many of the next as it is quicker to run along with it, in one process.
  virtual std::vector<Trace> run_several(std::span<const Scenario> scenarios,
                                         const Dialect& dialect) {
    return {run(scenarios.front(), dialect)};
  }

  // Discards whatever damage earlier scenarios have done to the subject's memory.
  virtual void refresh() {}

  // Whether the next scenario will meet nothing that an earlier one has left.
  [[nodiscard]] virtual bool is_fresh() const { return true; }

  // The same loop once more, for another thread to run at the same time; or null if that cannot be.
  [[nodiscard]] virtual std::unique_ptr<Subject> twin() const { return nullptr; }
};

}  // namespace ae::properties
