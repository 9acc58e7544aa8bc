// resp-conform -- COMMAND, which judges a server on the simulated kernel.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Finished judge(Words options, const Words& command) {
  options.insert(options.begin(), build_folder / "bin/resp-conform");
  options.emplace_back("--");
  options.insert(options.end(), command.begin(), command.end());
  return run_program(options);
}

Finished judge_careless(const std::string& mistake, const std::string& one_case = R"(
    {"name": "e", "send": "*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n", "reply": "$2\r\nhi\r\n", "closed": false})") {
  const TemporaryFolder folder;
  return judge({"--wire-only", "--cases", folder.write("cases", one_case)},
               {build_folder / "tests/careless_server", mistake});
}

std::string case_in(const std::string& report) {
  const std::size_t start = report.find("{\"name\"");
  return report.substr(start, report.find('\n', start) - start);
}

TEST(Simulated, AServerWithNoMistakePassesOnWhicheverPortItChose) {
  const Finished judged = judge_careless("none");
  EXPECT_EQ(judged.status, 0) << judged.output;
}

TEST(Simulated, InjectedFaultsAreBlamedAndReplayed) {
  for (const auto& [mistake, expected] :
       {std::pair{"short_write", "FAIL CONN-2.*\"short_writes\":true"},
        {"sigpipe", "FAIL ALIVE-1.*SIGPIPE.*\"other_resets\":true"},
        {"split", "FAIL ALIVE-1.*SIGABRT.* in serve .*careless_server.c:"}}) {
    const Finished judged = judge_careless(mistake);
    ASSERT_EQ(judged.status, 1) << judged.output;
    EXPECT_THAT(judged.output, ContainsRegex(expected));
    EXPECT_THAT(judge_careless(mistake, case_in(judged.output)).output, ContainsRegex(expected));
  }
}

TEST(Simulated, WhatCannotBeSimulatedGetsNoVerdict) {
  const Finished judged = judge_careless("inotify");
  EXPECT_EQ(judged.status, 2);
  EXPECT_THAT(judged.output, HasSubstr("calls inotify_init1, which is not simulated"));
  EXPECT_THAT(judge({}, {"false"}).output,
              HasSubstr("does not come to listen: it exits with status 1"));
}

TEST(Simulated, SpinningForAnotherThreadIsNoFaultOfTheServer) {
  const Finished spins = judge_careless("spin");
  EXPECT_EQ(spins.status, 2);
  EXPECT_THAT(spins.output, ContainsRegex("cannot be simulated: .* spins for another thread"));
}

TEST(Simulated, TheStallOfRedis8IsFound) {
  const Finished judged = judge(
      {"--clause", "SPLIT-2", "--streams", "1"},
      {source_folder / "build/packages/redis-server-8.8.0/bin/redis-server", "--port", "7000"});
  EXPECT_EQ(judged.status, 1);
  EXPECT_THAT(judged.output, ContainsRegex("FAIL SPLIT-2.*stalls"));
}

}  // namespace
}  // namespace ae::test
