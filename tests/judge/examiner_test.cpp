// Running scenarios ahead must not change what each one finds in its process.
#include "properties/search/examiner.hpp"

#include <gmock/gmock.h>

namespace ae::properties {
namespace {

// Its log has the seeds that were run, with a space between requests and a bar between processes.
struct Logger final : Subject {
  [[nodiscard]] Dialect declared_dialect() const override { return {}; }
  Trace run(const Scenario& scenario, const Dialect& /*dialect*/) override {
    log += std::to_string(scenario.seed);
    return {};
  }
  std::vector<Trace> run_several(std::span<const Scenario> scenarios,
                                 const Dialect& dialect) override {
    if (!is_fresh()) log += ' ';
    for (const Scenario& scenario : scenarios) run(scenario, dialect);
    return std::vector<Trace>(scenarios.size());
  }
  void refresh() override { log += is_fresh() ? "" : "|"; }
  [[nodiscard]] bool is_fresh() const override { return log.empty() || log.back() == '|'; }

  std::string log;
};

struct Ahead : testing::Test {
  void examine(std::uint64_t seed) {
    Reach unused;
    examiner.examine({seed, {}}, {}, unused);
  }

  Logger subject;
  Examiner examiner{subject, {}};
  Series three{{1, {}}, {2, {}}, {3, {}}};
};

TEST_F(Ahead, ExpectedScenariosAreRunOnceAndEnterTheHistoryWhenExamined) {
  examiner.expect(three);
  examine(1);
  EXPECT_EQ(examiner.history().size(), 1U);
  for (const std::uint64_t seed : {2U, 3U, 4U}) examine(seed);
  EXPECT_EQ(subject.log, "123 4");
  EXPECT_EQ(examiner.history().size(), 4U);
}

TEST_F(Ahead, AnUnexpectedScenarioDoesNotMeetWhatTheExpectedOnesHaveLeft) {
  examiner.expect(three);
  examine(1);
  examine(7);
  EXPECT_EQ(subject.log, "123|7");
  EXPECT_EQ(examiner.history(), (Series{{7, {}}}));
}

TEST_F(Ahead, WhatRanAfterDamageIsRunAgainInAFreshProcess) {
  examiner.expect(three);
  examine(1);
  examiner.start_afresh();
  examine(2);
  EXPECT_EQ(subject.log, "123|2");
}

}  // namespace
}  // namespace ae::properties
