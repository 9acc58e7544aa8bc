// The property suite, as its users run it.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "properties/scenario/scenario_text.hpp"
#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using testing::HasSubstr;

const std::string ours = build_folder / "tests/property_suite";
const std::string mistaken = build_folder / "examples/poller_mistaken";

Finished run(std::vector<std::string> variables_and_command) {
  variables_and_command.insert(variables_and_command.begin(), {"env", "AE_POLLER=", "RC_PARAMS="});
  return run_program(variables_and_command);
}

// What follows the first `open`, up to `close`.
std::string between(const std::string& text, const std::string& open, const std::string& close) {
  const auto at = text.find(open);
  if (at == std::string::npos) return "";
  const auto begin = at + open.size();
  return text.substr(begin, text.find(close, begin) - begin);
}

std::string as_parameters(const Finished& failed) {
  return "RC_PARAMS=" + between(failed.output, "RC_PARAMS=\"", "\"");
}

TEST(Suite, APropertyCatchesAWrongPollerAndItsShrunkFailureReproduces) {
  const Finished found = run({mistaken, "--gtest_filter=Dispatch.*"});
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.output, HasSubstr("[  FAILED  ] 2 tests"));
  EXPECT_THAT(found.output, HasSubstr("This was on splitting_monotonic."));
  const std::string smallest = "Sockets:\n[{ready to read+write, barrier}]\n";
  EXPECT_THAT(found.output, HasSubstr(smallest));

  const Finished again = run({as_parameters(found), mistaken});
  EXPECT_THAT(again.output, HasSubstr("Falsifiable after 1 tests"));
  EXPECT_THAT(again.output, HasSubstr(smallest));
  EXPECT_THAT(again.output, HasSubstr("[  FAILED  ] 2 tests"));
}

TEST(Suite, TheCheckerCatchesItInAShortScenarioThatReproduces) {
  const Finished found = run({mistaken, "--gtest_filter=Spec/*"});
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.output, HasSubstr("[  FAILED  ] 1 test,"));
  EXPECT_THAT(found.output, HasSubstr("splitting_monotonic breaks "));
  const std::string scenario = between(found.output, "Scenario:\n", "\n\n");
  EXPECT_LE(properties::parse_scenario(scenario).steps.size(), 5U) << scenario;

  const Finished again = run({as_parameters(found), mistaken});
  EXPECT_THAT(again.output, HasSubstr("Falsifiable after 1 tests"));
  EXPECT_EQ(between(again.output, "Scenario:\n", "\n\n"), scenario);
}

TEST(Suite, TheSeedIsFixedUnlessAnotherIsGivenOrAFreshOneIsAskedFor) {
  const std::string one_property = "--gtest_filter=Dispatch.Read*";
  const auto seed_of = [](const Finished& finished) {
    return between(between(finished.output, "Using configuration:", "\n"), "seed=", " ");
  };
  EXPECT_EQ(seed_of(run({"AE_POLLER=sim", ours, one_property})), "1");
  EXPECT_EQ(seed_of(run({"RC_PARAMS=seed=7 max_success=1", ours, one_property})), "7");

  const std::vector<std::string> fresh{"RC_PARAMS=max_success=1", ours, one_property,
                                       "--fresh-seed"};
  const Finished first = run(fresh);
  EXPECT_EQ(first.status, 0);
  EXPECT_THAT(first.output, HasSubstr("add seed=" + seed_of(first) + " to RC_PARAMS"));
  EXPECT_NE(seed_of(first), seed_of(run(fresh)));
}

TEST(Suite, AMistakenRequestRunsNothing) {
  for (const auto& [finished, cause] :
       {std::pair{run({ours, "--fresh"}), R"(there is no option "--fresh")"},
        {run({"AE_POLLER=iocp", ours}), R"("iocp", which begins none of: epoll_monotonic)"}}) {
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.output, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace ae::test
