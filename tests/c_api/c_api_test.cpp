// libae, from C++ and through the programs that use it.
#include <ae.h>
#include <gmock/gmock.h>
#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <optional>
#include <stdexcept>

#include "real_pollers/real_system.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/servers.hpp"

namespace {

// When set, the number of allocations that succeed before one fails.
thread_local std::optional<int> allocations_left;

}  // namespace

void* operator new(std::size_t size) {
  if (allocations_left && (*allocations_left)-- == 0) throw std::bad_alloc{};
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc{};
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace ae::test {
namespace {

using testing::HasSubstr;

const std::string libae = build_folder / "lib/libae.so";

struct Counts {
  int writable = 0;
  int fired = 0;
  int finalized = 0;
  int hooks = 0;
  int failures = 0;
};
Counts counts;

// A failed call has to say why, and to leave the loop so that trying again works.
template <class F>
auto retrying(F call, decltype(call()) failed) {
  errno = 0;
  const auto first = call();
  if (first != failed) return first;
  counts.failures += errno == ENOMEM ? 1 : 1000;
  return call();
}

void use_every_call(const std::vector<FdPair>& sockets, int timers) {
  aeEventLoop* loop = retrying([] { return aeCreateEventLoop(1000); }, nullptr);
  aeSetBeforeSleepProc(loop, [](aeEventLoop*) { ++counts.hooks; });
  aeSetAfterSleepProc(loop, [](aeEventLoop*) { ++counts.hooks; });
  const auto on_writable = [](aeEventLoop* own, int fd, void* /*data*/, int /*mask*/) {
    ++counts.writable;
    aeDeleteFileEvent(own, fd, AE_WRITABLE);
  };
  for (const FdPair& ends : sockets) {
    retrying([&] { return aeCreateFileEvent(loop, ends.first, AE_WRITABLE, on_writable, nullptr); },
             AE_ERR);
  }
  const auto on_timer = [](aeEventLoop*, long long /*id*/, void* /*data*/) {
    ++counts.fired;
    return AE_NOMORE;
  };
  const auto finalize = [](aeEventLoop*, void* /*data*/) { ++counts.finalized; };
  for (int made = 0; made < timers; ++made) {
    retrying([&] { return aeCreateTimeEvent(loop, 0, on_timer, nullptr, finalize); }, AE_ERR);
  }
  for (int pass = 0; pass < 2; ++pass) {
    constexpr int flags = AE_ALL_EVENTS | AE_DONT_WAIT | AE_CALL_BEFORE_SLEEP | AE_CALL_AFTER_SLEEP;
    retrying([&] { return aeProcessEvents(loop, flags); }, AE_ERR);
  }
  aeDeleteEventLoop(loop);
}

TEST(Libae, SurvivesAFailedAllocationAtEveryPoint) {
  constexpr int timers = 5000;  // enough for the queue to shrink again
  std::vector<FdPair> sockets(20);
  for (FdPair& ends : sockets) ends = *RealSystem::socket_pair();
  int point = 0;
  for (bool reached = true; reached; ++point) {
    SCOPED_TRACE(point);
    counts = {};
    allocations_left = point;
    use_every_call(sockets, timers);
    reached = *std::exchange(allocations_left, std::nullopt) < 0;
    ASSERT_LE(counts.failures, 1);
    ASSERT_EQ(counts.writable, std::ssize(sockets));
    ASSERT_EQ(counts.fired, timers);
    ASSERT_EQ(counts.finalized, timers);
    // Programs release a lock in one hook and take it in the other.
    ASSERT_TRUE(counts.hooks > 0 && counts.hooks % 2 == 0) << counts.hooks;
  }
  EXPECT_GT(point, 20);
}

TEST(Libae, FailuresSetErrno) {
  const auto cause_if = [](bool failed) { return failed ? errno : 0; };
  EXPECT_EQ(cause_if(aeCreateEventLoop(-1) == nullptr), EINVAL);
  aeEventLoop* loop = aeCreateEventLoop(1000);
  const auto handler = [](aeEventLoop*, int, void*, int) {};
  EXPECT_EQ(cause_if(aeCreateFileEvent(loop, 1000, AE_READABLE, handler, nullptr) == AE_ERR),
            ERANGE);
  EXPECT_EQ(cause_if(aeCreateFileEvent(loop, 999, AE_READABLE, handler, nullptr) == AE_ERR), EBADF);
  EXPECT_EQ(cause_if(aeCreateFileEvent(loop, 0, AE_READABLE, nullptr, nullptr) == AE_ERR), EINVAL);
  EXPECT_EQ(cause_if(aeCreateTimeEvent(loop, 0, nullptr, nullptr, nullptr) == AE_ERR), EINVAL);
  EXPECT_EQ(cause_if(aeDeleteTimeEvent(loop, 0) == AE_ERR), ENOENT);
  aeDeleteEventLoop(loop);
  aeDeleteEventLoop(nullptr);
}

TEST(Libae, NoExceptionLeavesIt) {
  aeEventLoop* loop = aeCreateEventLoop(0);
  aeCreateTimeEvent(
      loop, 0, [](aeEventLoop*, long long, void*) -> int { throw 1; }, nullptr, nullptr);
  aeMain(loop);
  EXPECT_EQ(errno, ECANCELED);
  aeDeleteEventLoop(loop);
}

TEST(Libae, AThreadCanBeCancelledInIt) {
  aeEventLoop* loop = aeCreateEventLoop(0);
  pthread_t thread{};
  const auto run = [](void* own) -> void* {
    aeMain(static_cast<aeEventLoop*>(own));
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, nullptr, run, loop), 0);
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
  aeDeleteEventLoop(loop);
}

TEST(Libae, ConformsStrictly) {
  const Finished run = run_program(
      {build_folder / "bin/ae-conform", "check", "--strict", libae, "--scenarios", "20000"});
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_THAT(run.output, HasSubstr("Conforms strictly"));
}

TEST(Libae, GivesTheSameTracesAsRedis74) {
  const std::filesystem::path redis =
      build_folder / "../packages/redis-server-7.4.7/bin/redis-server";
  if (!exists(redis)) GTEST_SKIP() << "./run test fetches Redis 7.4.7 when micromamba is installed";
  const Finished run = run_program({build_folder / "tests/same_traces", libae, redis, "3000"});
  EXPECT_EQ(run.status, 0) << run.output;
}

TEST(Libae, ServesHiredisThroughItsOwnAdapter) {
  const RedisServer redis{"redis-check-rdb"};
  const Finished run =
      run_program({build_folder / "tests/hiredis_client", std::to_string(redis.port())});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, HasSubstr("1000 replies in order"));
}

}  // namespace
}  // namespace ae::test
