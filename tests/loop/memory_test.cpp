// What the loop asks of the allocator.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "ae/classic.hpp"
#include "real_pollers/default_loop.hpp"
#include "sim_poller/sim_poller.hpp"

namespace {

struct Heap {
  std::size_t allocations = 0;
  std::size_t bytes = 0;
  std::size_t limit = SIZE_MAX;  // of `allocations`
};
Heap heap;

// Each block begins with its size, which not every `delete` is told.
constexpr std::size_t header = alignof(std::max_align_t);

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  if (heap.allocations >= heap.limit) return nullptr;
  auto* block = static_cast<std::byte*>(std::malloc(header + size));
  if (block == nullptr) return nullptr;
  std::memcpy(block, &size, sizeof size);
  ++heap.allocations;
  heap.bytes += size;
  return block + header;
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc{};
}
void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  std::byte* block = static_cast<std::byte*>(memory) - header;
  std::size_t size = 0;
  std::memcpy(&size, block, sizeof size);
  heap.bytes -= size;
  std::free(block);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace ae {
namespace {

using namespace std::chrono_literals;

void iterate(auto& loop) { loop.run_once(Run::everything | Run::dont_wait).or_throw("iterating"); }

// Long enough to warm up, and then for the timers to be repacked many times.
std::size_t allocations_once_steady(auto iteration) {
  for (int left = 300; left > 0; --left) iteration();
  const std::size_t before = heap.allocations;
  for (int left = 1000; left > 0; --left) iteration();
  return heap.allocations - before;
}

// On the real kernel, since the simulated one allocates for itself.
class Steady : public testing::Test {
 protected:
  FdPair ends = real_system.socket_pair().or_throw("a socket pair");
  Descriptor<RealSystem> first{real_system, ends.first};
  Descriptor<RealSystem> second{real_system, ends.second};
};

TEST_F(Steady, NoIterationAllocatesOnAnyPoller) {
  ASSERT_TRUE(real_system.send(ends.second, "never read"));
  for_each_poller<RealSystem>([&]<class P>() {
    int calls = 0;  // outlives the loop, whose destructor runs finalizers
    EventLoop<P, DefaultClock> loop{real_system, 1024};
    const auto count = [&] { ++calls; };
    const TimerId idle = loop.after(1h, count);
    TimerId replaced = loop.after(1h, count);
    const FileHandler reply = [&](int fd, Mask) {
      count();
      loop.unwatch(fd, Mask::writable);
    };
    const auto serve = [&](int fd, Mask) {
      loop.reschedule(idle, 1h);
      loop.cancel(std::exchange(replaced, loop.after(1h, count)));
      loop.add_timer(0ms, [](TimerId) { return no_more; }, count);
      loop.watch(fd, Mask::writable, reply).or_throw("watching");
    };
    loop.watch(ends.first, Mask::readable, serve).or_throw("watching");
    loop.every(0ms, count);
    loop.before_sleep(count);

    EXPECT_EQ(allocations_once_steady([&] { loop.run_once().or_throw("iterating"); }), 0U)
        << P::name;
    EXPECT_GT(calls, 3 * 1300) << P::name;
  });
}

TEST_F(Steady, NoClassicCallAllocates) {
  classic::Loop<DefaultPoller, DefaultClock> loop{nullptr, real_system, 1024};
  const auto on_file = [](aeEventLoop*, int, void*, int) {};
  const auto on_timer = [](aeEventLoop*, long long, void*) { return -1; };
  int processed = 0;
  const auto iteration = [&] {
    loop.create_file_event(ends.first, bits(Mask::writable), on_file, nullptr);
    loop.create_time_event(0, on_timer, nullptr, [](aeEventLoop*, void*) {});
    processed += loop.process_events(bits(Run::everything));
    loop->unwatch(ends.first);
  };
  EXPECT_EQ(allocations_once_steady(iteration), 0U);
  EXPECT_EQ(processed, 2 * 1300);
}

class TimerMemory : public testing::Test {
 protected:
  // docs/cpp.md promises these.
  static constexpr std::size_t bytes_retained = 400'000;
  static constexpr std::size_t bytes_each = 1600;

  TimerId add(Delay delay) {
    return loop.after(delay, [] {});
  }
  TimerId add_with_finalizer() {
    return loop.add_timer(1h, [](TimerId) { return no_more; }, [] {});
  }
  [[nodiscard]] std::size_t held() const { return heap.bytes - bytes_at_first; }

  sim::Kernel kernel;
  sim::Loop loop{kernel, 0};
  std::size_t bytes_at_first = heap.bytes;
};

TEST_F(TimerMemory, DoesNotGrowWithThoseThatCameAndWentWhileTheOldestWaits) {
  const TimerId oldest = add(1h);
  const auto come_and_go = [&](int rounds) {
    for (; rounds > 0; --rounds) {
      loop.cancel(add(1h));
      loop.cancel(add_with_finalizer());
      add(0ms);
      iterate(loop);
    }
  };
  come_and_go(1);
  const std::size_t early = held();
  come_and_go(20'000);
  EXPECT_EQ(held(), early);
  EXPECT_TRUE(loop.cancel(oldest));
}

TEST_F(TimerMemory, IsReturnedAsABurstPassesThoughSurvivorsAreScatteredThroughIt) {
  constexpr unsigned burst = 40'000;
  for (unsigned made = 1; made <= burst; ++made) add(1s * std::countr_zero(made));
  EXPECT_GT(held(), 5 * bytes_retained);
  for (; loop.timer_count() > 0; kernel.sleep(1s)) {
    iterate(loop);  // ends every other timer
    EXPECT_LE(held(), std::max(bytes_retained, bytes_each * loop.timer_count()));
  }
}

TEST_F(TimerMemory, KeepsLittleAfterABurstOfAnySize) {
  for (int burst = 100; burst < 20'000; burst *= 2) {
    for (int left = burst; left > 0; --left) add(0ms);
    iterate(loop);
    EXPECT_LE(held(), bytes_retained) << burst;
  }
}

// The most that a timer can take: it has a finalizer, and its id is hashed.
TEST_F(TimerMemory, StaysWithinItsBoundAsTimersEndAfterChurn) {
  std::vector<TimerId> ids;
  ids.reserve(4000);
  bytes_at_first = heap.bytes;
  for (const std::size_t count : {2000U, 4000U}) {
    while (ids.size() < count) ids.push_back(add_with_finalizer());
    for (std::size_t left = 4 * count; left > 0; --left) loop.cancel(add(1h));
    for (; !ids.empty(); ids.pop_back()) {
      loop.cancel(ids.back());
      iterate(loop);
      ASSERT_LE(held(), std::max(bytes_retained, bytes_each * loop.timer_count())) << count;
    }
  }
}

TEST_F(TimerMemory, ComingAndGoingAllocatesNothingOnceThereIsRoom) {
  for (int left = 1000; left > 0; --left) add_with_finalizer();
  const auto come_and_go = [&](int rounds) {
    for (; rounds > 0; --rounds) {
      loop.cancel(add_with_finalizer());
      loop.run_once(ae::Run::timers | ae::Run::dont_wait).or_throw("iterating");
    }
  };
  come_and_go(100);
  const std::size_t before = heap.allocations;
  come_and_go(3000);
  EXPECT_EQ(heap.allocations, before);
}

TEST_F(TimerMemory, APassThatCannotShrinkTheQueueLosesNoTimer) {
  const auto pass = [&] { return *loop.run_once(ae::Run::timers | ae::Run::dont_wait); };
  for (int left = 60'000; left > 0; --left) add(0ms);
  const TimerId first = add(1h);
  for (int left = 4000; left > 0; --left) add(1s);
  const TimerId last = add(1h);
  ASSERT_EQ(pass(), 60'000);  // which leaves no gap, and so keeps no table of ids

  kernel.sleep(1s);
  heap.limit = heap.allocations;
  const int fired = pass();
  heap.limit = SIZE_MAX;
  EXPECT_EQ(fired, 4000);
  loop.check_invariants();
  EXPECT_TRUE(loop.cancel(first) && loop.cancel(last));
  pass();
  EXPECT_LE(held(), bytes_retained);
}

TEST_F(TimerMemory, KeepsNothingInProportionToALargeBurst) {
  for (int left = 20'000; left > 0; --left) add(0ms);
  iterate(loop);
  EXPECT_LT(held(), 20'000U);
}

TEST_F(TimerMemory, AnAdditionThatFailsAfterShrinkingChangesNothing) {
  add(1h);
  for (int left = 10'000; left > 0; --left) add(0ms);
  iterate(loop);

  heap.limit = heap.allocations;
  std::size_t added = 0;
  try {
    for (;; ++added) add(0ms);
  } catch (const std::bad_alloc&) {
    heap.limit = SIZE_MAX;
  }
  EXPECT_EQ(loop.timer_count(), added + 1);
  EXPECT_EQ(*loop.run_once(ae::Run::timers | ae::Run::dont_wait), static_cast<int>(added));
}

// Whether `action` gets by with that many allocations.
bool completes_with(std::size_t allocations, auto action) {
  heap.limit = heap.allocations + allocations;
  bool completed = true;
  try {
    action();
  } catch (const std::bad_alloc&) {
    completed = false;
  }
  heap.limit = SIZE_MAX;
  return completed;
}

TEST(OutOfMemory, AnAdditionThatFailsAtAnyPointLosesNoTimer) {
  sim::Kernel kernel;
  for (std::size_t allowed = 0; allowed < 12; ++allowed) {
    sim::Loop loop{kernel, 0};
    loop.cancel(loop.after(0ms, [] {}));  // a gap, so that repacking moves the rest
    int added = 0;
    while (added < 63) loop.after(1ms * added++, [] {});
    added += int{completes_with(allowed, [&] { loop.after(1ms * added, [] {}); })};
    for (; added > 0; --added) ASSERT_EQ(*loop.run_once(), 1) << allowed;
    EXPECT_EQ(loop.timer_count(), 0U);
  }
}

TEST_F(Steady, ARegistrationThatFailsAtAnyPointLeavesNothingBehind) {
  const auto on_file = [](aeEventLoop*, int, void*, int) {};
  for (std::size_t allowed = 0; allowed < 10; ++allowed) {
    classic::Loop<DefaultPoller, DefaultClock> loop{nullptr, real_system, 1024};
    const auto watch = [&] {
      return loop.create_file_event(ends.first, bits(Mask::writable), on_file, nullptr);
    };
    const bool completed = completes_with(allowed, watch);
    EXPECT_EQ(completed, loop->watched(ends.first) == Mask::writable);
    EXPECT_EQ(watch(), classic::ok) << allowed;
  }
}

TEST_F(Steady, APollThatRunsOutOfMemoryFailsLikeAnyOther) {
  EventLoop<DefaultPoller, DefaultClock> loop{real_system, 1024};
  ASSERT_TRUE(loop.watch(ends.first, Mask::writable, [](int, Mask) {}));
  std::errc error{};
  EXPECT_TRUE(completes_with(0, [&] { error = loop.run_once().error(); }));
  EXPECT_EQ(error, std::errc::not_enough_memory);
  EXPECT_EQ(*loop.run_once(), 1);
}

TEST(PollerMemory, DoesNotGrowWithRegistrationsThatCameAndWent) {
  for_each_poller<sim::Kernel>([]<class P>() {
    sim::Kernel kernel;
    EventLoop<P, MonotonicClock<sim::Kernel>> loop{kernel, 64};
    const int fd = kernel.socket_pair()->first;
    const auto held_after = [&](int rounds) {
      for (; rounds > 0; --rounds) {
        loop.watch(fd, Mask::readable, [](int, Mask) {}).or_throw("watching");
        loop.unwatch(fd);
      }
      return heap.bytes;
    };
    const std::size_t early = held_after(2);
    EXPECT_EQ(held_after(100), early) << P::name;
  });
}

}  // namespace
}  // namespace ae
