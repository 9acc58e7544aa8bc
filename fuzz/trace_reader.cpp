// The input chooses a scenario, and then damages its trace as a subject might. The judge has to get
// through whatever part of that passes validation.
#include <algorithm>
#include <vector>

#include "fuzz/reference_loops.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/scenario/trace_validation.hpp"
#include "properties/search/generator.hpp"
#include "properties/search/harmless.hpp"

namespace ae::fuzz {
namespace {

using namespace properties;

void damage(std::vector<Record>& trace, sim::Choices& choose) {
  const auto anywhere = [&] { return static_cast<std::ptrdiff_t>(choose.below(trace.size())); };
  const auto place = trace.begin() + anywhere();
  const auto other = trace.begin() + anywhere();
  const std::span bytes = std::as_writable_bytes(std::span{&*place, 1});
  switch (choose.below(4)) {
    case 0: {
      const std::span from = bytes.subspan(choose.below(bytes.size()));
      const auto length = std::min<std::size_t>(from.size(), choose.among({1U, 1U, 4U, 8U}));
      std::ranges::generate(from.first(length),
                            [&] { return static_cast<std::byte>(choose.below(256)); });
      break;
    }
    case 1: {  // by plain copies, since swapping visits what may no longer be a variant
      const Event moved = place->event;
      place->event = other->event;
      other->event = moved;
      break;
    }
    case 2: place->event = other->event; break;
    default:
      if (trace.size() > 1) trace.erase(place);
  }
}

}  // namespace

void test_one(std::string_view input) {
  sim::Choices choose{bytes_of(input)};
  const Probed& loop = reference_loops()[choose.below(reference_loops().size())];
  const Clause aim = all_clauses[choose.below(Clause::count)];
  sim::Choices seeded{choose.below(1U << 16U)};
  const Scenario scenario = generate(seeded, aim);
  constexpr std::size_t most_steps_worth_the_time = 200;
  if (scenario.steps.size() > most_steps_worth_the_time) return;
  const Trace sound = loop.subject->run(scenario, loop.dialect);
  require(valid_length(sound) == sound.size(), "a sound trace is refused");

  std::vector<Record> trace{sound.begin(), sound.end()};
  for (auto times = choose.below(16); times > 0; --times) damage(trace, choose);
  trace.resize(valid_length(trace));
  static_cast<void>(text(Trace{trace}));
  const Verdict verdict = check(trace, loop.dialect);
  for (const Hazard& hazard : verdict.hazards) {
    for (const Scenario& form : harmless_forms(scenario, hazard.clause, verdict.hazards)) {
      require(!first_misplaced(form.steps), "a harmless form is no scenario");
    }
  }
}

}  // namespace ae::fuzz
