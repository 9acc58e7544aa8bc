// ae-conform as its users run it, on our loop and on Debian's redis-tools and wrk.
#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using Ids = std::set<std::string>;

Finished ae_conform(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), build_folder / "bin/ae-conform");
  return run_program(arguments);
}

std::string toy(const std::string& flaw) {
  return build_folder / "tests" / ("toy_" + flaw + ".so");
}

Ids marked(const Finished& run, const std::string& verdict) {
  Ids ids;
  std::istringstream lines{run.output};
  for (std::string line, mark, id; std::getline(lines, line);) {
    if (std::istringstream{line} >> mark >> id && mark == verdict) ids.insert(id);
  }
  return ids;
}

// The hardening that both Redis 7.0 and wrk lack.
Ids unhardened_and(Ids more) {
  more.insert({"SET-3", "SET-6", "FILE-8", "FILE-10", "ITER-9", "SLEEP-5", "SLEEP-8", "DISP-10",
               "TIME-12", "TIME-13", "NEST-2", "NEST-3", "NEST-5", "WAIT-5"});
  return more;
}

TEST(Check, TheReferenceConformsStrictlyAndReachesEveryClause) {
  const Finished run = ae_conform({"check", "--strict", "--scenarios", "20000"});
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_THAT(run.output, HasSubstr("0 MUST and 0 SHOULD broken, 0 unsupported, 0 untested"));
}

TEST(Check, FindsTheDefectsOfRedis70AndNoOthers) {
  const TemporaryFolder saved;
  const Finished run = ae_conform({"check", "redis-check-rdb", "--save", saved.path()});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("steady clock, in steps of 1us; flag 8 is before-sleep"));
  ASSERT_EQ(marked(run, "FAIL"), (Ids{"ITER-4", "HOOK-3", "TIME-9", "LIFE-4"})) << run.output;
  EXPECT_EQ(marked(run, "warn"), unhardened_and({"FILE-9"}));
  // It is stripped, so only its exported functions have names.
  EXPECT_THAT(run.output, testing::Not(HasSubstr("It shows in:\n    ? ")));
  EXPECT_THAT(run.output, testing::Not(HasSubstr("_start")));

  for (const std::string& id : marked(run, "FAIL")) {
    const std::string file = saved.path() / (id + ".ae");
    EXPECT_LE(std::ranges::count(contents_of(file), '\n'), 10) << contents_of(file);
    const Finished on_redis = ae_conform({"replay", file, "redis-check-rdb"});
    EXPECT_EQ(on_redis.status, 1);
    EXPECT_THAT(on_redis.output, HasSubstr(id + " (MUST) is broken"));
    EXPECT_THAT(ae_conform({"replay", file}).output, HasSubstr("No clause is broken"));
  }
}

TEST(Check, FindsTheDefectsOfWrkAndPassesItsSkewReset) {
  const Finished run = ae_conform({"check", "wrk", "--verbose"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("wall clock, in steps of 1ms; flag 8 is unused"));
  EXPECT_EQ(marked(run, "FAIL"),
            (Ids{"SET-5", "ITER-4", "DISP-8", "TIME-15", "NEST-4", "LIFE-4", "LIFE-6", "POLLER-3"}))
      << run.output;
  EXPECT_EQ(marked(run, "warn"), unhardened_and({"CLOCK-3", "CLOCK-4", "CLOCK-5"}));
  EXPECT_TRUE(marked(run, "ok").contains("CLOCK-2"));
  EXPECT_TRUE(marked(run, "n/a").contains("DISP-4"));
}

TEST(Check, ARunTooShortToReachEveryClauseIsNoPass) {
  const Finished run = ae_conform({"check", "--scenarios", "10"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(marked(run, "untested"), testing::Not(IsEmpty()));
}

TEST(Check, SaysWhyASubjectCannotBeJudged) {
  const TemporaryFolder folder;
  for (const auto& [subject, cause] : std::vector<std::pair<std::string, std::string>>{
           {"no-such-program", "no such file"},
           {folder.write("ae.sh", "exit"), "not a C or C++ source, an executable or"},
           {"ls", "does not export the ae functions"},
           {toy("NO_CANCEL"), "it has no aeDeleteTimeEvent"},
           {toy("OWN_CLOCK"), "its clock is out of reach"},
           {toy("OWN_POLLER"), "never reached the simulated kernel"}}) {
    const Finished run = ae_conform({"check", subject});
    EXPECT_EQ(run.status, 2) << subject;
    EXPECT_THAT(run.output, HasSubstr(cause));
  }
}

TEST(Check, AMayIsAllowedAndNotPassed) {
  const Finished run =
      ae_conform({"check", "--verbose", "--poller", "epoll", "--scenarios", "2000"});
  EXPECT_EQ(marked(run, "allowed"),
            (Ids{"ITER-7", "SLEEP-9", "DISP-11", "TIME-2", "TIME-5", "FINAL-4"}));
}

TEST(Check, APathStaysText) {
  const TemporaryFolder folder;
  const std::string subject = folder.write("a\033[31m.so", contents_of(toy("EXITS")));
  for (const std::string& named : {subject, subject + "-absent"}) {
    const Finished run = ae_conform({"check", named, "--scenarios", "1"});
    EXPECT_THAT(run.output,
                testing::AllOf(HasSubstr(R"(a\x1b[31m.so)"), testing::Not(HasSubstr("\033"))));
  }
}

TEST(Check, AFolderThatCannotTakeFailuresIsRefusedAtTheStart) {
  const Finished run =
      ae_conform({"check", "wrk", "--save", "/proc/sys", "--scenarios", "1000000000"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.output, HasSubstr("cannot write /proc/sys"));
}

TEST(Check, NumbersAreDecimal) {
  const TemporaryFolder folder;
  const std::string report = folder.path() / "report";
  ae_conform(
      {"check", "--scenarios", "090", "--seed", "010", "--shard", "08/09", "--json", report});
  EXPECT_THAT(contents_of(report), testing::AllOf(HasSubstr(R"("seed": 10)"), HasSubstr("8/9")));
  for (const char* seed : {"", "-1", "0x10"}) {
    EXPECT_THAT(ae_conform({"check", "--seed", seed}).output, HasSubstr("expected a whole number"));
  }
}

TEST(Check, AReportNeverOverwritesTheSubject) {
  const TemporaryFolder folder;
  const std::string subject = folder.write("ae.so", contents_of(toy("EXITS")));
  EXPECT_THAT(ae_conform({"check", subject, "--json", subject}).output, HasSubstr("overwritten"));
  EXPECT_EQ(contents_of(subject), contents_of(toy("EXITS")));
}

TEST(Replay, ACrashAnExitOrASpinIsAVerdict) {
  const TemporaryFolder folder;
  const std::string file = folder.write("cancel.ae", "ae-scenario 1\ncancel-id 7\n");
  for (const auto& [flaw, fate] :
       {std::pair{"ABORTS", "crashed (Aborted)"},
        std::pair{"EXITS", "ended the process with status 3"}, std::pair{"SPINS", "spun"}}) {
    const Finished run = ae_conform({"replay", file, toy(flaw)});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.output, HasSubstr(std::string{"CALL-1 (MUST) is broken: the loop "} + fate));
  }
}

TEST(Replay, BlamesNoHazardThatWasMerelyNearby) {
  const TemporaryFolder folder;
  const auto on_redis = [&](const std::string& steps) {
    return ae_conform(
        {"replay", folder.write("a.ae", "ae-scenario 1\n" + steps), "redis-check-rdb"});
  };
  const Finished nearby =
      on_redis("timer t9 30d\nsend 3\nwatch 3 read A\ntimer t1 5ms\nrun timers");
  EXPECT_EQ(nearby.status, 1);
  EXPECT_THAT(nearby.output, testing::AllOf(HasSubstr("ITER-4 (MUST) is broken"),
                                            testing::Not(HasSubstr("SLEEP"))));

  const Finished narrowed =
      on_redis("timer t1 2147483648ms\nbefore-sleep on\n  sleep 1ms\nrun all");
  EXPECT_EQ(narrowed.status, 0);
  EXPECT_THAT(narrowed.output, HasSubstr("SLEEP-8 (SHOULD) is broken"));
}

TEST(Replay, TakesTheReferencesPollerAndClock) {
  const TemporaryFolder folder;
  const std::string file =
      folder.write("skew.ae", "ae-scenario 1\ntimer t1 1min\nstep-wall -1h\nrun all+dont-wait");
  EXPECT_THAT(ae_conform({"replay", file, "--poller", "kqueue", "--clock", "wall"}).output,
              HasSubstr("t1 fires"));
  EXPECT_THAT(ae_conform({"replay", file, "--poller", "kqueue"}).output,
              testing::Not(HasSubstr("t1 fires")));
}

TEST(Replay, AMistakeGetsItsFileLineAndCause) {
  const TemporaryFolder folder;
  const Finished run =
      ae_conform({"replay", folder.write("typo.ae", "ae-scenario 1\n\nrnu all\n")});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.output, HasSubstr(R"(typo.ae: line 3: "rnu" is not a step)"));
  EXPECT_THAT(ae_conform({"replay", folder.path() / "absent.ae"}).output,
              HasSubstr("No such file"));
}

TEST(Explain, PrintsOneClause) {
  const Finished run = ae_conform({"explain", "disp-4"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, HasSubstr("With AE_BARRIER, writing comes before reading"));
  EXPECT_THAT(run.output, testing::Not(HasSubstr("DISP-5")));
  EXPECT_EQ(ae_conform({"explain", "DISP-400"}).status, 2);
}

}  // namespace
}  // namespace ae::test
