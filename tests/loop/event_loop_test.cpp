// What the C++ face promises beyond SPEC.md, which speaks only of C.
#include "ae/event_loop.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "ae/classic.hpp"
#include "sim_poller/sim_poller.hpp"

namespace ae {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Loop : public testing::Test {
 protected:
  int writable_socket() { return kernel.socket_pair()->first; }

  int readable_socket() {
    const FdPair ends = *kernel.socket_pair();
    EXPECT_TRUE(kernel.write(ends.second, "x"));
    return ends.first;
  }

  int iterate() { return loop.run_once(Run::everything | Run::dont_wait).or_throw("iterating"); }

  using Run = ae::Run;  // GoogleTest has a member of that name

  sim::Kernel kernel;
  sim::Loop loop{kernel, 64};
};

// Calls `action` when the last copy of the result is destroyed.
std::shared_ptr<void> on_release(std::function<void()> action) {
  return {nullptr, [action = std::move(action)](void*) { action(); }};
}

TEST_F(Loop, CopiesOfAHandlerAreOneHandlerButEqualLambdasAreTwo) {
  int calls = 0;
  const auto count = [&](int, Mask) { ++calls; };
  const int fd = readable_socket();
  const FileHandler shared = count;
  ASSERT_TRUE(loop.watch(fd, Mask::readable, shared));
  ASSERT_TRUE(loop.watch(fd, Mask::writable, shared));
  iterate();
  EXPECT_EQ(calls, 1);

  ASSERT_TRUE(loop.watch(fd, Mask::writable, count));
  iterate();
  EXPECT_EQ(calls, 3);
}

TEST_F(Loop, AHandlerThatRemovesItselfLivesUntilItReturns) {
  std::vector<std::string> events;
  const int fd = writable_socket();
  ASSERT_TRUE(loop.watch(fd, Mask::writable, [&, held = on_release([&] {
                                                   events.emplace_back("released");
                                                 })](int, Mask) {
    loop.unwatch(fd);
    events.emplace_back("returning");
  }));
  iterate();
  EXPECT_THAT(events, ElementsAre("returning", "released"));
}

TEST_F(Loop, TheDestructorOfACaptureMayCallTheLoop) {
  bool fired = false;
  const TimerId id =
      loop.after(1h, [held = on_release([&] { loop.after(0ms, [&] { fired = true; }); })] {});
  EXPECT_TRUE(loop.cancel(id));
  iterate();
  EXPECT_TRUE(fired);
}

TEST_F(Loop, AThrowingHandlerLosesNoOtherEvent) {
  int calls = 0;
  for (const int fd : {writable_socket(), writable_socket()}) {
    ASSERT_TRUE(loop.watch(fd, Mask::writable, [&](int ready, Mask) {
      loop.unwatch(ready);
      if (++calls == 1) throw std::runtime_error("first");
    }));
  }
  EXPECT_THROW(iterate(), std::runtime_error);
  EXPECT_EQ(iterate(), 1);
  EXPECT_EQ(calls, 2);
}

TEST_F(Loop, AThrowingTimerEndsAndTheOthersStayDue) {
  bool finalized = false;
  bool older_fired = false;
  loop.after(0ms, [&] { older_fired = true; });
  const TimerId thrower = loop.add_timer(
      0ms, [](TimerId) -> Again { throw std::runtime_error("timer"); }, [&] { finalized = true; });
  EXPECT_THROW(iterate(), std::runtime_error);
  EXPECT_FALSE(loop.cancel(thrower));
  EXPECT_EQ(iterate(), 1);
  EXPECT_TRUE(older_fired && finalized);
}

TEST_F(Loop, RefusesWhatItCouldNeverCall) {
  EXPECT_EQ(loop.watch(writable_socket(), Mask::writable, {}).error(), std::errc::invalid_argument);
  EXPECT_THROW(loop.add_timer(0ms, {}), std::system_error);
  EXPECT_THROW((sim::Loop{kernel, -1}), std::system_error);
  EXPECT_EQ(loop.resize(-1).error(), std::errc::invalid_argument);

  classic::Loop<sim::SimPoller, MonotonicClock<sim::Kernel>> in_c{nullptr, kernel, 64};
  EXPECT_EQ(in_c.create_time_event(0, nullptr, nullptr, nullptr), classic::error);
  EXPECT_EQ(in_c.create_file_event(writable_socket(), 1, nullptr, nullptr), classic::error);
}

TEST_F(Loop, RefusesANullFunctionAtOnce) {
  const int fd = writable_socket();
  void (*const on_file)(int, Mask) = nullptr;
  Again (*const on_timer)(TimerId) = nullptr;
  void (*const action)() = nullptr;
  EXPECT_EQ(loop.watch(fd, Mask::writable, on_file).error(), std::errc::invalid_argument);
  EXPECT_EQ(loop.watch(fd, Mask::writable, std::function<void(int, Mask)>{}).error(),
            std::errc::invalid_argument);
  EXPECT_THROW(loop.add_timer(0ms, on_timer), std::system_error);
  EXPECT_THROW(loop.add_timer(0ms, std::function<Again(TimerId)>{}), std::system_error);
  EXPECT_THROW(loop.after(0ms, action), std::system_error);
  EXPECT_THROW(loop.after(0ms, Hook{}), std::system_error);
  EXPECT_THROW(loop.every(0ms, action), std::system_error);
  EXPECT_EQ(iterate(), 0);
}

TEST_F(Loop, TakesANullHookOrFinalizerForNone) {
  void (*const none)() = nullptr;
  loop.before_sleep(none);
  loop.after_sleep(std::function<void()>{});
  loop.add_timer(0ms, +[](TimerId) { return no_more; }, none);
  EXPECT_EQ(*loop.run_once(), 1);
}

TEST_F(Loop, ACaptureThatOutlivesItsSlotFindsNothingToPoll) {
  bool polled = false;
  auto dying = std::make_optional<sim::Loop>(kernel, 64);
  const auto iterate_again = [&, &same = *dying] {
    same.before_sleep([&] { polled = true; });
    EXPECT_TRUE(same.run_once(Run::everything | Run::dont_wait));
  };
  ASSERT_TRUE(dying->watch(writable_socket(), Mask::readable,
                           [held = on_release(iterate_again)](int, Mask) {}));
  dying.reset();
  EXPECT_FALSE(polled);
}

TEST_F(Loop, ATimerThatACaptureAddsDuringDestructionIsFinalized) {
  bool finalized = false;
  auto dying = std::make_optional<sim::Loop>(kernel, 0);
  const auto add_timer = [&, &same = *dying] {
    same.add_timer(1h, [](TimerId) { return no_more; }, [&] { finalized = true; });
  };
  dying->before_sleep([held = on_release(add_timer)] {});
  dying.reset();
  EXPECT_TRUE(finalized);
}

TEST_F(Loop, ATimerThatAwaitsItsFinalizerIsNotCounted) {
  loop.after(1h, [] {});
  loop.cancel(loop.add_timer(1h, [](TimerId) { return no_more; }, [] {}));
  EXPECT_EQ(loop.timer_count(), 1U);
}

TEST_F(Loop, ALoneTimerIsFoundWhereverARepackLeavesIt) {
  for (int lone = 0; lone < 70; ++lone) {
    sim::Loop fresh{kernel, 0};
    for (int made = 0; made < 70; ++made) {
      const TimerId id = fresh.after(1h, [] {});
      if (made != lone) fresh.cancel(id);
    }
    EXPECT_TRUE(fresh.cancel(TimerId{lone})) << lone;
  }
}

TEST_F(Loop, ABackwardStepRevivesNoTimerHoweverFullTheQueue) {
  for (int count = 1; count < 70; ++count) {
    EventLoop<sim::SimPoller, WallClock<sim::Kernel>> fresh{kernel, 0};
    for (int made = 0; made < count; ++made) fresh.cancel(fresh.after(1h, [] {}));
    kernel.step_wall_clock(-1s);
    fresh.after(1h, [] {});
    EXPECT_EQ(*fresh.run_once(Run::timers | Run::dont_wait), 0) << count;
  }
}

TEST_F(Loop, WaitTakesANegativeDurationForNone) {
  const Result<Mask> ready = wait(kernel, writable_socket(), Mask::readable, -1s);
  ASSERT_TRUE(ready);
  EXPECT_EQ(*ready, Mask::none);
}

TEST_F(Loop, AssigningToADescriptorClosesTheOldOneAndOwnsTheNew) {
  const int old_fd = writable_socket();
  const int new_fd = writable_socket();
  {
    Descriptor<sim::Kernel> owner;
    owner = {kernel, old_fd};
    owner = {kernel, new_fd};
    EXPECT_FALSE(kernel.write(old_fd, "x"));
    EXPECT_TRUE(kernel.write(new_fd, "x"));
  }
  EXPECT_FALSE(kernel.write(new_fd, "x"));
}

TEST(Flags, SubtractInPlace) {
  Mask mask = Mask::both;
  EXPECT_EQ(mask -= Mask::readable | Mask::barrier, Mask::writable);
}

TEST_F(Loop, BlockingForEverIsAnOutcomeOnTheSimulator) {
  EXPECT_EQ(loop.run().error(), sim::blocks_forever);
}

TEST_F(Loop, AnHourOfTicksTakesNoTime) {
  const Instant start = kernel.monotonic_time();
  int ticks = 0;
  loop.every(1s, [&] {
    if (++ticks == 3600) loop.stop();
  });
  EXPECT_FALSE(loop.stopping());
  EXPECT_TRUE(loop.run());
  EXPECT_TRUE(loop.stopping());
  EXPECT_EQ(kernel.monotonic_time() - start, 1h);
}

// With no deadline to bound it, the search for the earliest must not stray into the index's
// padding.
TEST_F(Loop, ManyTimersThatHaveAllEndedAreFinalized) {
  constexpr int count = 65;
  int finalized = 0;
  for (int left = count; left > 0; --left) {
    loop.cancel(loop.add_timer(1h, [](TimerId) { return no_more; }, [&] { ++finalized; }));
  }
  EXPECT_TRUE(loop.run_once());
  EXPECT_EQ(finalized, count);
}

TEST(Delay, RoundsUpAndSaturatesInAnyUnit) {
  EXPECT_EQ(Delay{1ns}.length(), 1us);
  EXPECT_EQ(Delay{-1h}.length(), 0us);
  EXPECT_EQ(Delay{std::chrono::hours::max()}.length(), Delay::longest);
  EXPECT_EQ(Delay{Delay::longest + 100us}.length(), Delay::longest);
  EXPECT_EQ(Delay{std::chrono::duration<double>{0.5}}.length(), 500ms);
  EXPECT_EQ(Delay{std::chrono::duration<float>{3600.5F}}.length(), 3'600'500ms);
  using NtpTicks = std::chrono::duration<std::int64_t, std::ratio<1, std::int64_t{1} << 32>>;
  EXPECT_EQ(Delay{NtpTicks{48h}}.length(), 48h);
  EXPECT_EQ(whole_milliseconds(1us), 1);
  EXPECT_EQ(whole_milliseconds(Duration::max()), longest_wait.count());
}

}  // namespace
}  // namespace ae
