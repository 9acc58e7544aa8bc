// Returning memory to the system. A Heap changes its whole process, so each test runs in a child.
#include "resp/server/heap.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <string>

#include "tests/resp/ae_server.hpp"

namespace ae::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t freed = 128 * mebibyte;
constexpr std::size_t slice = std::size_t{128} << 10U;

class HeapDeathTest : public testing::Test {
 protected:
  void SetUp() override {
#ifdef AE_INSTRUMENTED
    GTEST_SKIP() << "a sanitizer has an allocator of its own";
#endif
  }
};

void use_and_free_memory() {
  const std::deque<std::string> values(freed / mebibyte, std::string(mebibyte, 'v'));
}

[[noreturn]] void return_nearly_all() {
  resp::Heap heap;
  const std::size_t before = statm_bytes(getpid(), Pages::resident);
  use_and_free_memory();
  for (heap.start_returning(2 * freed); heap.return_some(slice);) {
  }
  std::_Exit(statm_bytes(getpid(), Pages::resident) < before + 3 * mebibyte ? 0 : 1);
}

[[noreturn]] void allocate_between_slices() {
  resp::Heap heap;
  use_and_free_memory();
  const rlim_t mapped = statm_bytes(getpid(), Pages::mapped);
  const rlimit no_more{mapped, mapped};
  if (setrlimit(RLIMIT_AS, &no_more) != 0) std::_Exit(2);
  for (heap.start_returning(2 * freed); heap.return_some(slice);) {
    void* volatile block = std::malloc(mebibyte / 2);
    if (block == nullptr) std::_Exit(1);
    std::free(block);
  }
  std::_Exit(0);
}

TEST_F(HeapDeathTest, ReturningLeavesNoPageBehindForEachSlice) {
  EXPECT_EXIT(return_nearly_all(), testing::ExitedWithCode(0), "");
}

TEST_F(HeapDeathTest, ReturningLeavesRoomForClientsUnderALimit) {
  EXPECT_EXIT(allocate_between_slices(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace ae::test
