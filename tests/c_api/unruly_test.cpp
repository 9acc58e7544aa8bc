// ae-conform on a sound loop with bad habits.
#include <gmock/gmock.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "tests/support/programs.hpp"
#include "tests/support/servers.hpp"

namespace ae::test {
namespace {

using testing::HasSubstr;

class Unruly : public testing::Test {
 protected:
  std::vector<std::string> ae_conform(const std::string& habit,
                                      std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"env", "AE_UNRULY=" + habit, "AE_UNRULY_PIDS=" + pids_.string(),
                      "AE_UNRULY_SEED=" + std::to_string(seed), build_folder / "bin/ae-conform"});
    arguments.push_back(build_folder / "tests/unruly.so");
    return arguments;
  }

  Finished replay(const std::string& habit) {
    return run_program(
        ae_conform(habit, {"replay", folder.write("wait.ae", "ae-scenario 1\nwait 3 write 0\n")}));
  }

  static void await(const auto& condition) {
    while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }

  void await_announcement() {
    await([&] { return !contents_of(pids_).empty(); });
  }

  // One that lives on holds the test up until CTest's limit fails it.
  int await_end_of_all_announced() {
    std::istringstream list{contents_of(pids_)};
    int count = 0;
    for (std::string pid; list >> pid; ++count) {
      await([&] { return !contents_of("/proc/" + pid + "/maps").contains("unruly"); });
    }
    return count;
  }

  TemporaryFolder folder;
  int seed = 1;

 private:
  std::filesystem::path pids_ = folder.path() / "pids";
};

TEST_F(Unruly, WhatItPrintsStaysOutOfTheReport) {
  const Finished run = replay("prints");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, testing::Not(HasSubstr("noise")));
}

TEST_F(Unruly, ItsChildrenNeitherSpoilAVerdictNorLiveOn) {
  for (const char* habit : {"forks", "daemonises"}) {
    const Finished run =
        run_program(ae_conform(habit, {"check", "--clause", "WAIT-1", "--scenarios", "200"}));
    EXPECT_EQ(run.status, 0) << run.output;
  }
  EXPECT_GT(await_end_of_all_announced(), 0);
}

TEST_F(Unruly, HoardingMemoryIsStoppedLikeASpin) {
  const Finished run = replay("hoards");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, testing::ContainsRegex("the loop (spun|took memory without end)"));
}

TEST_F(Unruly, ALeakIsAFindingAndCannotMakeTheWorkerLarge) {
  // Left to grow, the worker would pass the judge's limit, which is a CALL-1.
  const Finished run =
      run_program(ae_conform("leaks", {"check", "--clause", "WAIT-5", "--clause", "CALL-1",
                                       "--clause", "LIFE-6", "--scenarios", "600"}));
  EXPECT_THAT(run.output, HasSubstr("FAIL LIFE-6"));
  EXPECT_THAT(run.output, testing::Not(HasSubstr("FAIL CALL-1")));
}

TEST_F(Unruly, WhateverItOverwritesTheJudgeEndsWithAReport) {
  for (const char* habit : {"scribbles on the trace", "scribbles on the heap",
                            "scribbles everywhere", "misuses the channel"}) {
    for (seed = 1; seed <= 2; ++seed) {
      const Finished run =
          run_program(ae_conform(habit, {"check", "--clause", "WAIT-1", "--scenarios", "20"}));
      EXPECT_LE(run.status, 2) << habit;
      EXPECT_THAT(run.output, HasSubstr("Specification 1.")) << habit << ", seed " << seed;
    }
  }
}

TEST_F(Unruly, DamageToTheTraceIsNamedAndNotTakenForAnotherFault) {
  const Finished run =
      run_program(ae_conform("scribbles on the trace", {"check", "--scenarios", "300"}));
  EXPECT_THAT(run.output, HasSubstr("1 MUST and 0 SHOULD broken"));
  EXPECT_THAT(run.output, HasSubstr("the loop wrote to memory that is not its own"));
}

TEST_F(Unruly, EndingTheAgentIsAVerdict) {
  EXPECT_THAT(replay("kills the agent").output,
              HasSubstr("CALL-1 (MUST) is broken: the loop crashed (Killed)"));
}

TEST_F(Unruly, AConstructorThatCrashesOrHangsIsNamed) {
  EXPECT_THAT(replay("crashes on loading").output,
              HasSubstr("crashed (Segmentation fault) while it was being loaded"));
  EXPECT_THAT(replay("hangs on loading").output,
              HasSubstr("blocked in a real system call while it was being loaded"));
}

TEST_F(Unruly, BlockingInARealCallIsAVerdict) {
  EXPECT_THAT(replay("blocks").output, HasSubstr("the loop blocked in a real system call"));
}

TEST_F(Unruly, InterruptingTheJudgeLeavesNoChildBehind) {
  Background judge{ae_conform("blocks", {"check"}), folder.path() / "log"};
  await_announcement();
  EXPECT_EQ(judge.finish(SIGINT), 128 + SIGINT);
  EXPECT_GE(await_end_of_all_announced(), 2);
}

}  // namespace
}  // namespace ae::test
