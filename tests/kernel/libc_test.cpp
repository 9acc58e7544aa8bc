// The libc layer, linked into this program, whose own calls are then the ones diverted.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>

#include "sim_poller/libc/include/port.h"
#include "sim_poller/libc/include/sys/event.h"
#include "sim_poller/libc/libc_calls.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;

constexpr timespec at_once{};
constexpr timespec five_ms{0, 5'000'000};

class Libc : public testing::Test {
 public:
  Libc() {
    divert_libc_calls_to(&kernel);
    EXPECT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
  }
  ~Libc() override {
    divert_libc_calls_to(nullptr);
    kernel.check_invariants();
  }

  [[nodiscard]] Duration elapsed() const { return kernel.monotonic_time() - start; }

  int change(int queue, int fd, int filter, int flags) {
    struct kevent one{};
    EV_SET(&one, fd, filter, flags, 0, 0, this);
    return kevent(queue, &one, 1, nullptr, 0, nullptr);
  }
  int collect(int queue) { return kevent(queue, nullptr, 0, events.data(), 2, &at_once); }

  Kernel kernel{{.buffer_bytes = 1}};
  Instant start = kernel.monotonic_time();
  std::array<int, 2> ends{};
  std::array<struct kevent, 2> events{};
  std::array<char, 16> bytes{};
};

TEST_F(Libc, APipeIsSimulatedAndHasItsRealCapacity) {
  EXPECT_EQ(write(ends[1], "hello", 5), 5);
  EXPECT_EQ(*kernel.unread_bytes(ends[0]), 5U);
  EXPECT_EQ(read(ends[0], bytes.data(), bytes.size()), 5);
  EXPECT_EQ(read(ends[0], bytes.data(), bytes.size()), -1);
  EXPECT_EQ(errno, EAGAIN);
}

TEST_F(Libc, FlagsAreSetByIoctlAndReadByFcntl) {
  EXPECT_EQ(fcntl(ends[0], F_GETFD), 0);
  EXPECT_EQ(ioctl(ends[0], FIOCLEX), 0);
  EXPECT_EQ(fcntl(ends[0], F_GETFD), FD_CLOEXEC);
  EXPECT_NE(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
  int off = 0;
  EXPECT_EQ(ioctl(ends[0], FIONBIO, &off), 0);
  EXPECT_EQ(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
}

TEST_F(Libc, ARealFileIsNeverTakenForASimulatedDescriptor) {
  const int file = open("/dev/zero", O_RDONLY);
  const int counter = eventfd(0, 0);
  EXPECT_TRUE(file != ends[0] && file != ends[1] && file != counter);

  const int handed_over = kernel.pipe()->first;
  if (!kernel.is_open(file)) kernel.renumber(handed_over, file).or_throw("renumber");
  EXPECT_EQ(read(file, bytes.data(), 4), 4);
  EXPECT_EQ(close(file), 0);
  EXPECT_TRUE(kernel.is_open(file));
  EXPECT_EQ(count_stray_closes(), 0);
}

TEST_F(Libc, AnEventfdWakesEpoll) {
  const int epoll = epoll_create1(0);
  const int counter = eventfd(0, EFD_NONBLOCK);
  epoll_event event{EPOLLIN, {}};
  ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event), 0);
  EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), 0);
  EXPECT_EQ(eventfd_write(counter, 2) + eventfd_write(counter, 3), 0);
  EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), 1);
  eventfd_t value = 0;
  EXPECT_EQ(eventfd_read(counter, &value), 0);
  EXPECT_EQ(value, 5U);
}

TEST_F(Libc, ATimerfdCountsItsPeriodsAndBlocksUntilTheNext) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  itimerspec setting{five_ms, five_ms};
  ASSERT_EQ(timerfd_settime(timer, 0, &setting, nullptr), 0);
  EXPECT_EQ(kernel.until_next_timer(), 5ms);
  kernel.sleep(12ms);
  EXPECT_EQ(timerfd_gettime(timer, &setting), 0);
  EXPECT_EQ(setting.it_value.tv_nsec, 3'000'000);
  std::uint64_t count = 0;
  EXPECT_EQ(read(timer, &count, sizeof count), 8);
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(read(timer, &count, sizeof count), 8);
  EXPECT_EQ(elapsed(), 15ms);

  setting = {};
  ASSERT_EQ(timerfd_settime(timer, 0, &setting, nullptr), 0);
  EXPECT_EQ(poll(nullptr, 0, -1), -1);
  EXPECT_EQ(elapsed(), 15ms);
}

TEST_F(Libc, KeventReportsDataUserDataAndTheEnd) {
  const int queue = kqueue();
  ASSERT_EQ(change(queue, ends[0], EVFILT_READ, EV_ADD), 0);
  EXPECT_EQ(collect(queue), 0);
  ASSERT_EQ(write(ends[1], "abc", 3), 3);
  close(ends[1]);
  ASSERT_EQ(collect(queue), 1);
  EXPECT_EQ(events[0].data, 3);
  EXPECT_EQ(events[0].udata, this);
  EXPECT_EQ(events[0].flags, EV_EOF);
  EXPECT_EQ(collect(queue), 1);
}

TEST_F(Libc, KeventFlagsSilenceAFilter) {
  for (const int flag : {EV_ONESHOT, EV_CLEAR, EV_DISPATCH}) {
    const int queue = kqueue();
    ASSERT_EQ(change(queue, ends[1], EVFILT_WRITE, EV_ADD | flag), 0);
    EXPECT_EQ(collect(queue), 1);
    EXPECT_EQ(collect(queue), 0);
    EXPECT_EQ(change(queue, ends[1], EVFILT_WRITE, EV_DELETE), flag == EV_ONESHOT ? -1 : 0);
  }
}

TEST_F(Libc, AFailedChangeIsAnEventIfThereIsRoom) {
  const int queue = kqueue();
  struct kevent removal{};
  EV_SET(&removal, ends[0], EVFILT_READ, EV_DELETE, 0, 0, nullptr);
  ASSERT_EQ(kevent(queue, &removal, 1, events.data(), 2, nullptr), 1);
  EXPECT_EQ(events[0].flags, EV_ERROR);
  EXPECT_EQ(events[0].data, ENOENT);
}

TEST_F(Libc, AnEventPortDeliversOnceAndThenTimesOut) {
  const int port = port_create();
  const auto object = static_cast<uintptr_t>(ends[1]);
  ASSERT_EQ(port_associate(port, PORT_SOURCE_FD, object, POLLOUT, this), 0);
  port_event_t event{};
  ASSERT_EQ(port_get(port, &event, nullptr), 0);
  EXPECT_EQ(event.portev_events, POLLOUT);
  EXPECT_EQ(event.portev_user, this);
  uint_t count = 1;
  EXPECT_EQ(port_getn(port, &event, 1, &count, &five_ms), -1);
  EXPECT_EQ(errno, ETIME);
  EXPECT_EQ(count, 0U);
  EXPECT_EQ(elapsed(), 5ms);
}

}  // namespace
}  // namespace ae::sim
