// Each structure notices when it has been misused, and the loop asks often enough.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>

#include "ae/descriptor_array.hpp"
#include "ae/event_loop.hpp"
#include "sim_poller/sim_poller.hpp"

namespace ae {
namespace {

using namespace std::chrono_literals;

TEST(DescriptorArray, MovesWhole) {
  DescriptorArray<int> array;
  array.make(40) = 7;
  const DescriptorArray<int> moved{std::move(array)};
  EXPECT_EQ(moved.highest(), 40);
  ASSERT_NE(moved.find(40), nullptr);
  EXPECT_EQ(moved[40], 7);
}

TEST(TimerIds, ARebuildLooksOnlyAtTheIdsThatItKeeps) {
  TimerIds ids;
  for (int count = 0; count < 4; ++count) ids.append();
  ids.move(0, 0);
  ids.move(3, 1);
  ids.rebuild(2);
  EXPECT_EQ(ids.find(TimerId{0}), 0U);
  EXPECT_EQ(ids.find(TimerId{2}), TimerIds::absent);
  EXPECT_EQ(ids.find(TimerId{3}), 1U);
}

TEST(TimerIds, APlaceIsFoundWhenOnlyTheOldestWereDropped) {
  TimerIds ids;
  for (int count = 0; count < 5; ++count) ids.append();
  for (std::size_t position = 0; position < 3; ++position) ids.move(position + 2, position);
  ids.rebuild(3);
  EXPECT_EQ(ids.lower_bound(TimerId{1}), 0U);
  EXPECT_EQ(ids.lower_bound(TimerId{4}), 2U);
  EXPECT_EQ(ids.lower_bound(ids.next()), 3U);
}

// Ids that are a power of two apart all try the same bucket first.
TEST(TimerIds, AreFoundHoweverTheyAreSpaced) {
  constexpr std::size_t kept = 40;
  for (const std::size_t spacing : {1U, 3U, 256U, 1024U}) {
    TimerIds ids;
    for (std::size_t left = kept * spacing + 1; left > 0; --left) ids.append();
    for (std::size_t position = 0; position < kept; ++position)
      ids.move(position * spacing, position);
    ids.rebuild(kept);
    const TimerId newest = ids.append();

    for (std::size_t id = 0; id < kept * spacing; ++id) {
      ASSERT_EQ(ids.find(static_cast<TimerId>(id)),
                id % spacing == 0 ? id / spacing : TimerIds::absent);
    }
    EXPECT_EQ(ids.find(newest), kept);
    using Limits = std::numeric_limits<std::int64_t>;
    for (const TimerId id :
         {ids.next(), TimerId{-1}, TimerId{Limits::min()}, TimerId{Limits::max()}}) {
      EXPECT_EQ(ids.find(id), TimerIds::absent);
    }
  }
}

TEST(FileStatus, TwoNamesAreOfOneFileOnlyIfTheirInodesAreTheSame) {
  FileStatus first{};
  FileStatus second{};
  EXPECT_TRUE(first.is_same_file(second));
  ++second.inode;
  EXPECT_FALSE(first.is_same_file(second));
}

TEST(DescriptorArray, GivesEachDescriptorAnElementOfItsOwnThatNeverMoves) {
  DescriptorArray<int> array;
  EXPECT_EQ(array.find(0), nullptr);
  std::vector<int*> elements;
  for (int fd = 0; fd < 5000; ++fd) {
    ASSERT_EQ(array.make(fd), 0);
    array[fd] = fd + 1;
    elements.push_back(&array[fd]);
  }
  EXPECT_EQ(array.highest(), 4999);
  for (int fd = 0; fd < 5000; ++fd) {
    ASSERT_EQ(&array.make(fd), elements[static_cast<std::size_t>(fd)]);
    ASSERT_EQ(*array.find(fd), fd + 1);
  }
  EXPECT_EQ(array.find(-1), nullptr);
  EXPECT_EQ(array.find(std::numeric_limits<int>::max()), nullptr);
}

TEST(InvariantsDeathTest, OfTheFileTable) {
  FileTable<> files;
  files.add(40, Mask::both, [](int, Mask) {}, 0);
  files.check_invariants();
  auto& slot = *files.find(40);
  const auto check_after = [&](auto damage) {
    damage();
    files.check_invariants();
  };
  EXPECT_DEATH(check_after([&] { slot.mask = Mask::barrier; }), "a mask has a direction");
  EXPECT_DEATH(check_after([&] { slot.writer = {}; }), "has a handler exactly when");
  EXPECT_DEATH(check_after([&] { slot.shares_handler = false; }), "share a handler");
  EXPECT_DEATH(check_after([&] { slot = {}; }), "slots are counted");
}

TEST(InvariantsDeathTest, OfTheTimerIds) {
  TimerIds ids;
  for (int left = 4; left > 0; --left) ids.append();
  for (std::size_t position = 0; position < 3; ++position) ids.move(position, position);
  ids.rebuild(3);
  ids.check_invariants();
  ids.move(1, 0);
  EXPECT_DEATH(ids.check_invariants(), "timer ids ascend");
  ids.move(2, 1);
  EXPECT_DEATH(ids.check_invariants(), "found where it is");
}

TEST(InvariantsDeathTest, OfTheDeadlines) {
  DeadlineIndex deadlines;
  deadlines.rebuild(0, 64);
  deadlines.set(0, Instant{1s});
  deadlines.check_invariants();
  deadlines.move(0, 63);
  EXPECT_DEATH(deadlines.check_invariants(), "the bound above it");
}

TEST(InvariantsDeathTest, OfTheTimerQueue) {
  TimerQueue timers;
  timers.add(Instant{1s}, [](TimerId) { return no_more; }, {});
  auto cursor = timers.above_newest();
  ASSERT_TRUE(timers.advance(cursor, Instant{1s}));
  timers.remove(cursor);
  timers.check_invariants();
  timers.remove(cursor);
  EXPECT_DEATH(timers.check_invariants(), "the timers are counted");
}

// Counts how often the table looks at it, and can pretend to be empty.
struct SpyHandler : FileHandler {
  using FileHandler::FileHandler;

  explicit operator bool() const {
    ++looks;
    return !is_lying && FileHandler::operator bool();
  }

  static inline int looks = 0;
  static inline bool is_lying = false;
};

class DebugBuildDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_debug_build) GTEST_SKIP() << "only a debug build checks by itself";
  }

  void watch(int count) {
    for (; count > 0; --count) {
      loop.watch(kernel.socket_pair()->first, Mask::readable, [](int, Mask) {}).or_throw("watch");
    }
  }

  void iterate() { loop.run_once(ae::Run::nothing).or_throw("iterating"); }

  sim::Kernel kernel;
  EventLoop<sim::SimPoller, MonotonicClock<sim::Kernel>, SpyHandler> loop{kernel, 10'000};
};

TEST_F(DebugBuildDeathTest, ChecksASmallLoopAtEveryIteration) {
  watch(1);
  SpyHandler::is_lying = true;
  EXPECT_DEATH(iterate(), "a broken invariant");
  SpyHandler::is_lying = false;
}

TEST_F(DebugBuildDeathTest, ChecksALargeLoopAtABoundedCostForEachIteration) {
  constexpr int iterations = 200;
  watch(4000);
  SpyHandler::looks = 0;
  for (int left = iterations; left > 0; --left) iterate();
  EXPECT_GT(SpyHandler::looks, 4000);
  EXPECT_LT(SpyHandler::looks, 500 * iterations);
}

}  // namespace
}  // namespace ae
