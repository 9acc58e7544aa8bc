// Prints generated scenarios and their traces, which must not depend on the compiler.
#include <iostream>

#include "properties/scenario/scenario_text.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/search/generator.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"

int main() {
  using namespace ae::properties;
  std::uint64_t seed = 0;
  for (const Configuration& configuration : reference_configurations()) {
    const auto subject = configuration.make();
    const Dialect dialect = probe(*subject);
    for (int round = 0; round < 3; ++round) {
      for (const Clause aim : all_clauses) {
        Choices choices{++seed};
        const Scenario scenario = generate(choices, aim);
        std::cout << text(scenario) << text(subject->run(scenario, dialect));
      }
    }
  }
}
