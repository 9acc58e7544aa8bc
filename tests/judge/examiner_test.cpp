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
    return scenario.seed == fatal_seed ? Trace{&death, 1} : Trace{};
  }
  std::vector<Trace> run_several(std::span<const Scenario> scenarios,
                                 const Dialect& dialect) override {
    if (!is_fresh()) log += ' ';
    std::vector<Trace> traces;
    for (const Scenario& scenario : scenarios) traces.push_back(run(scenario, dialect));
    return traces;
  }
  void refresh() override { log += is_fresh() ? "" : "|"; }
  [[nodiscard]] bool is_fresh() const override { return log.empty() || log.back() == '|'; }

  std::string log;
  std::optional<std::uint64_t> fatal_seed;
  Record death{{}, Died{Fate::hung}};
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

TEST_F(Ahead, RepeatsAreRunTogetherAndNoMoreOftenThanAsked) {
  for (std::size_t left = Subject::most_at_once + 2; left > 0; --left) {
    examiner.expect_repeats({7, {}}, left);
    examine(7);
  }
  EXPECT_EQ(subject.log, std::string(Subject::most_at_once, '7') + " 77");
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

TEST_F(Ahead, ADeathThatWasRunAheadIsKeptWithItsHistory) {
  subject.fatal_seed = 3;
  examiner.expect(three);
  examine(1);
  examiner.watch_for_a_stray_death({});
  EXPECT_EQ(examiner.stop_watching().value().history, three);
}

TEST_F(Ahead, ADeathDuringAnInquiryIsKeptUnlessItsProcessMayHaveBeenDamaged) {
  subject.fatal_seed = 2;
  for (const bool reuses_the_process : {false, true}) {
    examiner.watch_for_a_stray_death({});
    examine(1);
    examiner.start_afresh();
    if (reuses_the_process) examiner.go_on_regardless();
    examine(2);
    EXPECT_EQ(examiner.stop_watching().has_value(), !reuses_the_process);
  }
}

TEST_F(Ahead, NothingMoreIsRunAheadOnceThatHasWastedATimeLimit) {
  subject.fatal_seed = 3;
  examiner.expect(three);
  examiner.start_afresh();
  for (std::span rest{three}; !rest.empty(); rest = rest.subspan(1)) {
    examiner.expect(rest);
    examine(rest.front().seed);
  }
  EXPECT_EQ(subject.log, "123|1 2 3");
}

}  // namespace
}  // namespace ae::properties
