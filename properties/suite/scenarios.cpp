#include "properties/suite/scenarios.hpp"

#include <utility>
#include <vector>

#include "properties/scenario/scenario_text.hpp"
#include "properties/search/generator.hpp"
#include "properties/search/shrinker.hpp"

namespace ae::properties {
namespace {

// All that the shrinker tries when nothing that it tries fails, boldest first.
rc::Seq<Scenario> simpler_than(const Scenario& scenario) {
  std::vector<Scenario> candidates;
  shrink(scenario, [&](const Scenario& candidate) {
    if (candidate != scenario) candidates.push_back(candidate);
    return false;
  });
  return rc::seq::fromContainer(std::move(candidates));
}

}  // namespace

rc::Gen<Scenario> gen::scenarios(Clause aim) {
  return [aim](rc::Random random, int /*size*/) {
    // RapidCheck gives every property the same numbers, and each clause deserves its own.
    Choices choices{random.next() + aim.index()};
    return rc::shrinkable::shrinkRecur(generate(choices, aim), &simpler_than);
  };
}

void showValue(const Scenario& scenario, std::ostream& out) { out << text(scenario); }

}  // namespace ae::properties
