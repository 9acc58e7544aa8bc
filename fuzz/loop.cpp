// The input makes the generator's choices, and the checker judges the loop on that scenario.
#include "fuzz/reference_loops.hpp"
#include "properties/search/generator.hpp"

void ae::fuzz::test_one(std::string_view input) {
  using namespace properties;
  Choices choices{bytes_of(input)};
  const Probed& loop = reference_loops()[choices.below(reference_loops().size())];
  const Clause aim = all_clauses[choices.below(Clause::count)];
  require_conformance(loop, generate(choices, aim));
}
