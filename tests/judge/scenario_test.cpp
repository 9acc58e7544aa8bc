// The scenario format, the generator, the enumeration and the shrinker.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "properties/scenario/scenario_text.hpp"
#include "properties/search/campaign.hpp"
#include "properties/search/generator.hpp"
#include "properties/search/shrinker.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::properties {
namespace {

Scenario generated(std::uint64_t seed) {
  Choices choices{seed};
  return generate(choices, all_clauses[seed % Clause::count]);
}

std::string complaint_about(const std::string& file) {
  try {
    parse_scenario(file);
  } catch (const sim::FormatError& mistake) {
    return mistake.what();
  }
  return "none";
}

TEST(Format, EveryGeneratedScenarioSurvivesBeingWrittenAndRead) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const Scenario scenario = generated(seed);
    ASSERT_TRUE(parse_scenario(text(scenario)) == scenario) << text(scenario);
  }
}

TEST(Format, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const std::string clean =
      "ae-scenario 1\nseed 4\ntimer t1 5ms\n  watch 3 read+write B\nrun all\n";
  const std::string untidy =
      "\xEF\xBB\xBF# why\r\nAE-Scenario 1\r\n\r\nSeed  4\r\nTIMER T1 5MS \t\r\n"
      "\tWatch 3 Write+Read b # how\r\n  \r\nrun all";
  EXPECT_EQ(text(parse_scenario(untidy)), clean);
}

TEST(Format, AMistakeGetsItsLineAndCause) {
  for (const auto& [steps, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"watch 3 read", R"(line 2: expected "watch FD MASK HANDLER")"},
           {"watch 3 raed A", R"(line 2: "raed" is not one of: none, all, read, write, barrier)"},
           {"watch x read A", R"(line 2: "x" is not a whole number)"},
           {"timer t1 5", R"(line 2: "5" is not a time)"},
           {"timer t1 5us", "line 2: \"5us\" is too fine"},
           {"timer t1 999999999999999999d", "line 2: \"999999999999999999\" is not a whole number"},
           {"sleep -1ms", "line 2: time cannot run backwards"},
           {"timer t1 0\ntimer t1 0", "line 3: there is already a timer t1"},
           {"cancel t2", "line 2: no step creates a timer t2"},
           {"return", R"(line 2: "return" belongs in a script)"},
           {"run all\n  stop", R"(line 3: "stop" cannot stand under "run all")"},
           {"timer t1 0\n  finalizer\n  finalizer", "line 4: a timer has only one finalizer"},
           {"timer t1 0\n    stop\n  stop", "line 4: the indentation matches no earlier line"},
           {"\x1b[2J", R"(line 2: "\x1b[2j" is not a step)"}}) {
    EXPECT_THAT(complaint_about("ae-scenario 1\n" + steps), testing::StartsWith(complaint));
  }
}

TEST(Format, CarriesAVersion) {
  EXPECT_EQ(complaint_about("run all"), R"(line 1: a scenario begins with "ae-scenario 1")");
  EXPECT_THAT(complaint_about("ae-scenario 2"), testing::HasSubstr("a newer ae-conform"));
}

TEST(Format, RefusesWhatIsPastItsLimits) {
  std::string long_one = "ae-scenario 1\n";
  for (std::size_t step = 0; step <= most_steps; ++step) long_one += "stop\n";
  EXPECT_EQ(complaint_about(long_one), "line 10002: more than 10000 steps");

  std::string deep_one = "ae-scenario 1\n";
  for (std::size_t depth = 0; depth < 100; ++depth)
    deep_one += std::string(depth, ' ') + "watch 3 read A\n";
  EXPECT_EQ(complaint_about(deep_one), "line 19: nested deeper than 16");
  EXPECT_EQ(complaint_about(std::string(sim::largest_text_file + 1, '\n')),
            "the file is larger than 1 MiB");
}

TEST(Generator, MakesNestingFineTimesExtremesAndCrowds) {
  std::vector<Step> steps;
  std::ptrdiff_t most_timers = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const Scenario scenario = generated(seed);
    steps.insert(steps.end(), scenario.steps.begin(), scenario.steps.end());
    most_timers = std::max(most_timers, std::ranges::count(scenario.steps, Op::timer, &Step::op));
  }
  const auto some = [&](auto holds) { return std::ranges::any_of(steps, holds); };
  EXPECT_TRUE(some([](const Step& step) { return step.op == Op::run && step.depth > 1; }));
  EXPECT_TRUE(
      some([](const Step& step) { return step.op == Op::sleep && step.amount % 1000 != 0; }));
  EXPECT_TRUE(
      some([](const Step& step) { return step.op == Op::timer && step.amount == INT64_MAX; }));
  EXPECT_GT(most_timers, 200);
}

TEST(Generator, TakesAnyBytesAndEndsWhenTheyDo) {
  for (const std::uint8_t byte : std::initializer_list<std::uint8_t>{0, 1, 127, 255}) {
    for (const std::size_t length : {0U, 10U, 100'000U}) {
      const std::vector<std::uint8_t> bytes(length, byte);
      Choices choices{bytes};
      EXPECT_EQ(complaint_about(text(generate(choices, "CALL-1"))), "none");
    }
  }
}

TEST(Enumeration, TheScopesHaveTheSizesThatTheDocsWorkOut) {
  const auto sizes = [](Scope scope) {
    std::vector<std::uint64_t> found;
    for (const Family& family : families_in(scope)) found.push_back(family.size());
    return found;
  };
  EXPECT_THAT(sizes(Scope::full), testing::ElementsAre(6'718'464, 656'100, 1'399'680, 3'111'696));
  EXPECT_THAT(sizes(Scope::small), testing::ElementsAre(832, 504, 384, 1764));
}

TEST(Enumeration, ScenariosAreWellFormedAndNoneComesTwice) {
  for (const Scope scope : {Scope::small, Scope::full}) {
    for (const Family& family : families_in(scope)) {
      const std::uint64_t stride = scope == Scope::small ? 1 : 10'007;
      std::set<std::string> seen;
      for (std::uint64_t number = 0; number < family.size(); number += stride) {
        const std::string file = text(family[number]);
        ASSERT_EQ(complaint_about(file), "none") << file;
        ASSERT_TRUE(seen.insert(file).second) << file;
      }
    }
  }
}

TEST(Enumeration, EveryConfigurationPassesTheSmallScope) {
  for (const Configuration& configuration : reference_configurations()) {
    const auto subject = configuration.make();
    Campaign campaign{*subject, probe(*subject)};
    campaign.run({.exhaustive = Scope::small});
    EXPECT_EQ(campaign.findings().scenarios, 3484U);
    if (configuration.name.ends_with("_wall")) {
      for (const Clause skew : std::array<Clause, 3>{"CLOCK-2", "CLOCK-3", "CLOCK-4"})
        EXPECT_GT(campaign.findings().reach[skew], 0U) << skew.id();
    }
    for (const auto& [clause, failure] : campaign.findings().failures) {
      ADD_FAILURE() << configuration.name << " breaks " << clause.id() << "\n"
                    << text(failure.witness.series);
    }
  }
}

TEST(Checker, ExcusesAFailedPollOnlyIfTheKernelWasBroken) {
  const auto broken_after = [](Op op) {
    std::vector<Record> trace;
    for (const Event& event : std::vector<Event>{Call{Create{1}}, Returned{}, Happened{{.op = op}},
                                                 Call{Process{time_events}}, PollBegan{no_timeout},
                                                 PollEnded{PollEnd::failed}, Returned{ae_err}}) {
      trace.push_back({{}, event});
    }
    const auto breaches = check(trace, Dialect{}).breaches;
    return breaches.empty() ? "nothing" : breaches.front().clause.id();
  };
  EXPECT_EQ(broken_after(Op::break_poller), "nothing");
  EXPECT_EQ(broken_after(Op::sleep), "POLLER-5");
}

TEST(Shrinker, KeepsOnlyWhatTheFailureNeeds) {
  const auto cancels_in_a_finalizer = [](const Scenario& scenario) {
    return std::ranges::adjacent_find(scenario.steps, [](const Step& first, const Step& second) {
             return first.op == Op::finalizer && second.op == Op::cancel &&
                    second.depth > first.depth;
           }) != scenario.steps.end();
  };
  int shrunk = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    if (!cancels_in_a_finalizer(generated(seed))) continue;
    const Scenario smallest = shrink(generated(seed), cancels_in_a_finalizer);
    EXPECT_TRUE(cancels_in_a_finalizer(smallest));
    EXPECT_LE(smallest.steps.size(), 4U) << text(smallest);  // the cancelled timer may be another
    ++shrunk;
  }
  EXPECT_GT(shrunk, 5);
}

// What is left of `large`, when nothing but it and `small` fails.
std::string shrunk_given(const std::string& large, const std::string& small) {
  const std::string header = "ae-scenario 1\n";
  const auto fails = [&](const Scenario& scenario) { return text(scenario) == header + small; };
  return text(shrink(parse_scenario(header + large), fails)).substr(header.size());
}

TEST(Shrinker, RemovesThreeStepsThatNeedOneAnother) {
  const std::string small = "timer t1 0ms\nrun all\n";
  EXPECT_EQ(shrunk_given("stop\ntimer t1 0ms\ninterrupt\nrun all\nstop\n", small), small);
}

TEST(Shrinker, PutsWhatACallbackDoesInPlaceOfTheIterationThatReachesIt) {
  const std::string small = "timer t1 0ms\n  stop\nwatch 3 write A\n";
  EXPECT_EQ(shrunk_given("timer t1 0ms\n  run files\nwatch 3 write A\n  stop\n", small), small);
}

}  // namespace
}  // namespace ae::properties
