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
                      build_folder / "bin/ae-conform"});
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
      await([&] {
        return contents_of("/proc/" + pid + "/maps").find("unruly") == std::string::npos;
      });
    }
    return count;
  }

  TemporaryFolder folder;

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
  EXPECT_THAT(run.output, HasSubstr("the loop spun"));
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
