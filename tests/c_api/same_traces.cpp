// same_traces OURS THEIRS COUNT
//
// Compares two subjects' traces, event for event, on COUNT generated scenarios that keep clear of
// the defects which a default run finds in THEIRS.
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "conformance/ae/assessment.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/search/generator.hpp"
#include "properties/search/shrinker.hpp"

namespace {

using namespace ae::properties;

enum class Comparison : std::uint8_t { same, different, meets_a_defect };

class Pair {
 public:
  Pair(const std::string& ours, const std::string& theirs)
      : ours_(std::move(ae::conformance::candidate_named(ours).loops.front())),
        theirs_(std::move(ae::conformance::candidate_named(theirs).loops.front())) {
    Campaign campaign{*theirs_.subject, theirs_.dialect};
    campaign.run({.scenarios = 20'000});
    for (const auto& [clause, failure] : campaign.findings().failures) defects_.insert(clause);
    defects_.insert("LIFE-7");  // whose traces hold the sizes of their heaps
  }

  [[nodiscard]] const ClauseSet& defects() const { return defects_; }

  Comparison compare(const Scenario& scenario) {
    const Trace ours = ours_.subject->run(scenario, ours_.dialect);
    if (check(ours, ours_.dialect, defects_).ending != Ending::finished)
      return Comparison::meets_a_defect;
    const Trace theirs = theirs_.subject->run(scenario, theirs_.dialect);
    our_text_ = text(ours);
    their_text_ = text(theirs);
    if (our_text_ == their_text_) return Comparison::same;

    // It is their defect if their trace breaks a clause, but none once their defects are excused.
    const auto comes_of_a_defect = [this](const Breach& breach) {
      return !(breach.doubts.all() & defects_).empty();
    };
    const bool excused =
        !check(theirs, theirs_.dialect).breaches.empty() &&
        std::ranges::all_of(check(theirs, theirs_.dialect, defects_).breaches, comes_of_a_defect);
    return excused ? Comparison::meets_a_defect : Comparison::different;
  }

  void show_difference(const Scenario& scenario) {
    const Scenario shrunk = shrink(scenario, [this](const Scenario& candidate) {
      return compare(candidate) == Comparison::different;
    });
    compare(shrunk);
    fmt::print("The traces differ on:\n\n{}\n{}:\n{}\n{}:\n{}", text(shrunk), ours_.name, our_text_,
               theirs_.name, their_text_);
  }

 private:
  Probed ours_;
  Probed theirs_;
  ClauseSet defects_;
  std::string our_text_;
  std::string their_text_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "usage: same_traces OURS THEIRS COUNT\n");
    return 2;
  }
  Pair pair{argv[1], argv[2]};
  const std::uint64_t wanted = std::stoull(argv[3]);
  std::uint64_t same = 0;
  std::uint64_t seed = 0;
  for (; same < wanted && seed < 2 * wanted; ++seed) {
    Choices choices{seed};
    const Scenario scenario = generate(choices, all_clauses[seed % Clause::count], pair.defects());
    const Comparison comparison = pair.compare(scenario);
    if (comparison == Comparison::same) ++same;
    if (comparison != Comparison::different) continue;
    pair.show_difference(scenario);
    return 1;
  }
  fmt::print("{} scenarios gave identical traces; {} more met a defect and were set aside\n", same,
             seed - same);
  return same == wanted ? 0 : 1;
}
