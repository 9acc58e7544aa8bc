// A property for every clause of SPEC.md: scenarios that are aimed at the clause reach it, and the
// checker finds no clause broken in any of them, on any configuration.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "properties/search/campaign.hpp"
#include "properties/search/generator.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/scenarios.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties {

// How GoogleTest prints the parameter of a test.
void PrintTo(Clause clause, std::ostream* out) { *out << clause.id(); }

namespace each_clause {
namespace {

// One defect would fail most of these tests, and each would have to shrink it again.
std::optional<Clause> found_broken;

std::vector<Probed>& loops() {
  static std::vector<Probed> all = [] {
    std::vector<Probed> probed;
    for (const Configuration& configuration : configurations_under_test()) {
      probed.emplace_back(configuration.name, configuration.make());
    }
    return probed;
  }();
  return all;
}

Findings judge(Probed& loop, const Scenario& scenario) {
  Campaign campaign{*loop.subject, loop.dialect, Shrinking::off};
  campaign.judge(scenario);
  return campaign.findings();
}

// Chance may miss a rare clause, and that is no fault of the loop. A clause with no check is
// never reached, and so fails here.
void expect_reachable(Probed& loop, Clause aim) {
  constexpr std::uint64_t most_attempts = 10'000;
  for (std::uint64_t seed = 0; seed < most_attempts; ++seed) {
    Choices choices{seed};
    const Scenario scenario = generate(choices, aim);
    const Findings findings = judge(loop, scenario);
    ASSERT_TRUE(findings.failures.empty()) << loop.name << " fails on:\n" << rc::toString(scenario);
    if (findings.reach[aim] > 0) return;
  }
  FAIL() << loop.name << " never reached " << aim.id();
}

struct FirstFailure {
  Probed* loop;
  Clause clause;
};

class EachClause : public testing::TestWithParam<Clause> {};

TEST_P(EachClause, IsReachedAndHolds) {
  if (found_broken) GTEST_SKIP() << "Mend " << found_broken->id() << " first";
  const Clause aim = GetParam();
  std::vector<Probed*> applicable;
  for (Probed& loop : loops()) {
    if (!unmet_need(aim, loop.dialect)) applicable.push_back(&loop);
  }
  if (applicable.empty()) GTEST_SKIP() << "It needs " << *unmet_need(aim, loops().front().dialect);

  std::vector<Probed*> unreached = applicable;
  // RapidCheck would shrink towards any failure, so it is held to the first.
  std::optional<FirstFailure> first;
  std::string complaint = "RapidCheck has printed why";
  bool has_run = false;
  const bool holds = rc::check(std::string{aim.id()}, [&] {
    const Scenario scenario = *gen::scenarios(aim).as("Scenario");
    bool is_reached = false;
    for (Probed* loop : first ? std::vector{first->loop} : applicable) {
      const Findings findings = judge(*loop, scenario);
      if (findings.reach[aim] > 0) {
        is_reached = true;
        std::erase(unreached, loop);
      }
      for (const auto& [clause, failure] : findings.failures) {
        if (failure.follows_from || (first && first->clause != clause)) continue;
        first = FirstFailure{loop, clause};
        complaint =
            fmt::format("{} breaks {}: {}", loop->name, clause.id(), failure.witness.message);
        RC_FAIL(complaint);
      }
    }
    RC_CLASSIFY(is_reached, "reach the clause");
    has_run = true;
  });

  if (first) found_broken = first->clause;
  ASSERT_TRUE(holds) << complaint;
  if (!has_run) return;  // `reproduce=` has named other properties
  for (Probed* loop : unreached) expect_reachable(*loop, aim);
}

// The heap and the real descriptors of a loop can be seen only in a process of its own, which is
// how `ae-conform check` judges libae.
std::vector<Clause> clauses_seen_in_process() {
  return (ClauseSet::all() - ClauseSet{"LIFE-6", "LIFE-7", "LIFE-8"}).clauses();
}

INSTANTIATE_TEST_SUITE_P(Spec, EachClause, testing::ValuesIn(clauses_seen_in_process()),
                         [](const auto& test) {
                           std::string name{test.param.id()};
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace each_clause
}  // namespace ae::properties
