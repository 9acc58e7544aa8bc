// How the lanes of a campaign share what they learn.
#include "properties/search/team.hpp"

#include <gtest/gtest.h>

#include <array>
#include <future>
#include <utility>

namespace ae::properties {
namespace {

// Which of two lanes may inquire, after a meeting to which they bring these reports.
std::array<bool, 2> meet(Team& team, Team::Report first, Team::Report second) {
  team.join();
  team.join();
  auto later = std::async(std::launch::async, [&] { return team.meet(0, std::move(first)); });
  const bool may_inquire = team.meet(1, std::move(second));
  const std::array granted{later.get(), may_inquire};
  team.leave(0, {});
  team.leave(1, {});
  return granted;
}

Team::Report claim(Clause clause, ClauseSet doubts = {}) {
  return {.claim = Suspicion{clause, doubts}};
}

Team::Report harm_of(Clause hazard) {
  return {.witness = Witness{hazard, "it crashed", {Scenario{}}, {}, true}};
}

TEST(Team, OfTwoClaimsToOneBreachTheLowerLaneHasIt) {
  Team team;
  EXPECT_EQ(meet(team, claim("TIME-3"), claim("TIME-3")), (std::array{true, false}));
}

TEST(Team, DifferentBreachesAreInquiredIntoAtOnce) {
  Team team;
  EXPECT_EQ(meet(team, claim("TIME-3"), claim("DISP-4")), (std::array{true, true}));
}

TEST(Team, AClaimIsRefusedIfItsTraceWasReadBeforeOneOfItsDoubtsBecameKnown) {
  Team team;
  EXPECT_FALSE(meet(team, claim("CALL-1", {"FILE-8"}), harm_of("FILE-8"))[0]);
  EXPECT_TRUE(team.casebook().known().contains("FILE-8"));
  EXPECT_TRUE(meet(team, claim("CALL-1", {"NEST-3"}), harm_of("SET-3"))[0]);
}

TEST(Team, ALaneThatLeavesIsNotWaitedForAndStillCounts) {
  Team team;
  team.join();
  team.join();
  auto waiting = std::async(std::launch::async, [&] { return team.meet(0, {3, 1}); });
  team.leave(1, {4, 20});
  EXPECT_FALSE(waiting.get());  // it made no claim
  EXPECT_EQ(team.scenarios(), 7U);
  EXPECT_EQ(team.patience_used(), 21);
}

}  // namespace
}  // namespace ae::properties
