// The mistakes that pollers are known for. Each is tried on every poller that could make it: on the
// simulated kernel, and on this machine's own where that needs no fault.
#include <gtest/gtest.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <memory>

#include "real_pollers/default_loop.hpp"
#include "real_pollers/descriptor_limit.hpp"
#include "sim_poller/kernel.hpp"

namespace ae {
namespace {

using namespace std::chrono_literals;
using enum Mask;
using Batch = std::map<int, Mask>;

// Hides the poller's type, so that each test is compiled once.
template <class S>
class Rig : public testing::TestWithParam<std::string_view> {
 protected:
  template <class P>
  void use() {
    const auto poller = std::make_shared<P>(system);
    change = std::bind_front(&P::change, poller);
    poll = std::bind_front(&P::poll, poller);
  }

  void use(std::string_view name) {
    ASSERT_TRUE(with_poller<S>(name, [this]<class P>() { this->template use<P>(); }));
  }

  int owned(int fd) { return owned_.emplace_back(system, fd).get(); }

  // Both readable and writable.
  int busy_socket() {
    const FdPair ends = system.socket_pair().or_throw("socket_pair");
    system.send(owned(ends.second), "x").or_throw("send");
    return owned(ends.first);
  }

  int watched(int fd, Mask mask) {
    change(fd, none, mask).or_throw("change");
    return fd;
  }

  Batch ready(Timeout timeout = 0s) {
    std::vector<Ready> entries;
    poll(timeout, entries).or_throw("poll");
    Batch batch;
    for (const auto [fd, mask] : entries) {
      EXPECT_TRUE(batch.emplace(fd, mask).second) << "two entries for " << fd;
    }
    return batch;
  }

  // A poller's array starts with room for one. Asking twice shows that all are still watched.
  void expect_a_crowd_in_one_batch() {
    Batch all;
    while (all.size() < 100) all[watched(busy_socket(), both)] = both;
    EXPECT_EQ(ready(), all);
    EXPECT_EQ(ready(), all);
  }

  void expect_silence_once_unwatched() {
    const FdPair ends = system.socket_pair().or_throw("socket_pair");
    const int kept = watched(busy_socket(), both);
    watched(owned(ends.first), both);
    ASSERT_TRUE(system.close(ends.second));  // a hang-up is reported even to an empty interest
    EXPECT_EQ(ready().size(), 2U);
    EXPECT_TRUE(change(ends.first, both, none));
    EXPECT_TRUE(change(kept, both, writable));
    EXPECT_EQ(ready(), (Batch{{kept, writable}}));
  }

  int pipe_with_no_reader() {
    const FdPair ends = system.pipe().or_throw("pipe");
    system.close(ends.first).or_throw("close");
    return owned(ends.second);
  }

  // The write handler has to run, and meet EPIPE.
  void expect_a_pipe_with_no_reader_to_be_writable() {
    for (const Mask interest : {writable, both}) {
      const int fd = watched(pipe_with_no_reader(), interest);
      EXPECT_TRUE(has(ready(1s)[fd], writable));
      EXPECT_TRUE(change(fd, interest, writable));
      EXPECT_TRUE(has(ready(1s)[fd], writable));
      EXPECT_TRUE(change(fd, writable, none));
      EXPECT_EQ(ready(), Batch{});
    }
  }

  S system;
  std::function<Result<>(int fd, Mask before, Mask after)> change;
  std::function<Result<>(Timeout, std::vector<Ready>&)> poll;

 private:
  std::vector<Descriptor<S>> owned_;
};

std::string name_of(const testing::TestParamInfo<std::string_view>& test) {
  return std::string{test.param};
}

// ---- On the simulated kernel --------------------------------------------------------------------

class Simulated : public Rig<sim::Kernel> {
 protected:
  struct Faults : sim::Supervisor {
    Result<> admit(sim::Call call) override {
      return call == refused && admitted_first-- == 0 ? std::errc::not_enough_memory : std::errc{};
    }
    void wait_began(Timeout timeout) override { latest_timeout = timeout; }

    sim::Call refused{};
    int admitted_first = -1;
    Timeout latest_timeout;
  };

  Simulated() { system.supervise(&faults); }

  void refuse_once(sim::Call call, int admitted_first = 0) {
    faults.refused = call;
    faults.admitted_first = admitted_first;
  }

  std::errc poll_error() {
    std::vector<Ready> entries;
    return poll(0s, entries).error();
  }

  Faults faults;
};

class EachSimulated : public Simulated {
  void SetUp() override { use(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(, EachSimulated, testing::ValuesIn(poller_names<sim::Kernel>()), name_of);

TEST_P(EachSimulated, GivesEachReadyDescriptorOneEntryInEveryBatch) {
  expect_a_crowd_in_one_batch();
}

TEST_P(EachSimulated, ForgetsWhatIsUnwatched) { expect_silence_once_unwatched(); }

TEST_P(EachSimulated, FindsAPipeWithNoReaderWritable) {
  for (const auto bsd : {sim::KqueueOf::macos, sim::KqueueOf::freebsd, sim::KqueueOf::netbsd}) {
    system.imitate(bsd);
    expect_a_pipe_with_no_reader_to_be_writable();
  }
}

TEST_P(EachSimulated, RoundsAWaitUpByLessThanAMillisecond) {
  for (const Duration wait : {0us, 1us, 999us, 1000us, 1001us}) {
    ready(wait);
    EXPECT_GE(faults.latest_timeout, wait);
    EXPECT_LE(faults.latest_timeout, std::chrono::ceil<std::chrono::milliseconds>(wait));
  }
}

TEST_P(EachSimulated, ClampsALongWaitButNotAnEndlessOne) {
  watched(busy_socket(), readable);
  for (const Duration wait : {longest_wait + 1us, Duration{1ms * (1LL << 32)}, Duration::max()}) {
    ready(wait);
    EXPECT_EQ(faults.latest_timeout, longest_wait);
  }
  ready(forever);
  EXPECT_EQ(faults.latest_timeout, forever);
}

TEST_P(EachSimulated, TakesASignalForAnEmptyBatch) {
  const Instant start = system.monotonic_time();
  system.schedule(1s, [](sim::Kernel& kernel) { kernel.interrupt(); });
  EXPECT_EQ(ready(1h), Batch{});
  EXPECT_EQ(system.monotonic_time(), start + 1s);
}

TEST_P(EachSimulated, ReportsAnyOtherFailureAndRecovers) {
  const int fd = watched(busy_socket(), readable);
  refuse_once(sim::Call::wait);
  EXPECT_EQ(poll_error(), std::errc::not_enough_memory);
  EXPECT_EQ(ready(), (Batch{{fd, readable}}));
}

TEST_F(Simulated, ARefusedChangeLeavesTheInterestAsItWas) {
  for (const char* name : {"epoll", "kqueue", "evport"}) {
    use(name);
    const int fd = watched(busy_socket(), readable);
    refuse_once(sim::Call::change_interest);
    EXPECT_EQ(change(fd, readable, both).error(), std::errc::not_enough_memory) << name;
    EXPECT_EQ(ready(), (Batch{{fd, readable}})) << name;
    EXPECT_EQ(ready(), (Batch{{fd, readable}})) << name;
  }
}

TEST_F(Simulated, KqueueUndoesTheFirstFilterIfTheSecondIsRefused) {
  use("kqueue");
  refuse_once(sim::Call::change_interest, 1);
  EXPECT_EQ(change(busy_socket(), none, both).error(), std::errc::not_enough_memory);
  EXPECT_EQ(ready(), Batch{});
}

TEST_F(Simulated, KqueueUndoesNoFilterThatItHadBefore) {
  use("kqueue");
  const int fd = watched(busy_socket(), both);
  refuse_once(sim::Call::change_interest, 1);
  EXPECT_FALSE(change(fd, both, both));
  EXPECT_EQ(ready(), (Batch{{fd, both}}));
}

TEST_F(Simulated, TheBsdsRefuseOnlyANewWriteFilterForAPipeWithNoReader) {
  const int queue = *system.kqueue();
  const auto add = [&](int fd, Filter filter) {
    return system.kevent_change(queue, KqueueOp::add, fd, filter).error();
  };
  const int accepted = pipe_with_no_reader();
  const int refused = pipe_with_no_reader();
  EXPECT_EQ(add(accepted, Filter::write), std::errc{});
  system.imitate(sim::KqueueOf::freebsd);
  EXPECT_EQ(add(refused, Filter::write), std::errc::broken_pipe);
  system.imitate(sim::KqueueOf::netbsd);
  EXPECT_EQ(add(refused, Filter::write), std::errc::bad_file_descriptor);
  EXPECT_EQ(add(refused, Filter::read), std::errc{});
  EXPECT_EQ(add(accepted, Filter::write), std::errc{});
}

TEST_F(Simulated, KqueueTellsAClosedDescriptorFromAPipeWithNoReader) {
  use("kqueue");
  system.imitate(sim::KqueueOf::netbsd);
  constexpr int fd = 100;
  ASSERT_TRUE(system.renumber(pipe_with_no_reader(), fd));
  watched(fd, writable);
  ASSERT_TRUE(change(fd, writable, none));
  ASSERT_TRUE(system.close(fd));
  EXPECT_EQ(change(fd, none, writable).error(), std::errc::bad_file_descriptor);

  ASSERT_TRUE(system.renumber(busy_socket(), fd));
  watched(fd, writable);
  EXPECT_EQ(ready(), (Batch{{fd, writable}}));
}

TEST_F(Simulated, APortFixesAnEventsMaskWhenItIsPosted) {
  use("evport");
  const FdPair ends = *system.socket_pair();
  watched(ends.first, both);
  ASSERT_TRUE(system.send(ends.second, "x"));
  EXPECT_EQ(ready(), (Batch{{ends.first, writable}}));
  EXPECT_EQ(ready(), (Batch{{ends.first, both}}));
}

TEST_F(Simulated, APortDeliversAnEventWhoseCauseHasGone) {
  use("evport");
  const int fd = watched(busy_socket(), readable);
  std::array<char, 1> byte{};
  ASSERT_TRUE(system.read(fd, byte));
  EXPECT_EQ(ready(), (Batch{{fd, readable}}));
  EXPECT_EQ(ready(), Batch{});
}

TEST_F(Simulated, APortDropsTheAssociationThatAFailedOneWasToReplace) {
  const int port = *system.port_create();
  const int fd = busy_socket();
  ASSERT_TRUE(system.port_associate(port, fd, Events::in));
  refuse_once(sim::Call::change_interest);
  EXPECT_FALSE(system.port_associate(port, fd, Events::in | Events::out));
  EXPECT_EQ(system.port_dissociate(port, fd).error(), std::errc::no_such_file_or_directory);
}

TEST_F(Simulated, EvportKeepsTryingToRestoreAnAssociationThatWasDropped) {
  use("evport");
  const int fd = watched(busy_socket(), readable);
  refuse_once(sim::Call::change_interest);
  EXPECT_FALSE(change(fd, readable, both));
  refuse_once(sim::Call::change_interest);
  EXPECT_EQ(poll_error(), std::errc::not_enough_memory);
  EXPECT_EQ(ready(), (Batch{{fd, readable}}));
}

TEST_F(Simulated, EvportAssociatesAgainWithTheLatestInterest) {
  use("evport");
  const int fd = watched(busy_socket(), readable);
  EXPECT_EQ(ready(), (Batch{{fd, readable}}));
  EXPECT_TRUE(change(fd, readable, both));
  EXPECT_EQ(ready(), (Batch{{fd, both}}));
}

TEST_F(Simulated, EvportLosesNoDescriptorWhenAssociatingAgainFails) {
  use("evport");
  for (int left = 3; left > 0; --left) watched(busy_socket(), readable);
  const Batch all = ready();
  refuse_once(sim::Call::change_interest, 1);
  EXPECT_EQ(poll_error(), std::errc::not_enough_memory);
  EXPECT_EQ(ready(), all);
}

TEST_F(Simulated, ADescriptorClosedWhileWatchedIsDroppedOrAnErrorButNeverSpunOn) {
  for (const std::string_view name : poller_names<sim::Kernel>()) {
    use(name);
    const int fd = watched(system.pipe()->second, writable);
    EXPECT_EQ(ready().size(), 1U) << name;
    ASSERT_TRUE(system.close(fd));
    if (name == "poll" || name == "select") {
      EXPECT_EQ(poll_error(), std::errc::bad_file_descriptor) << name;
    } else {
      EXPECT_EQ(ready(), Batch{}) << name;
    }
  }
}

// As when another thread registers descriptors: the kernel still has the poller's array to write
// to.
TEST_F(Simulated, DescriptorsMayBeAddedDuringAWait) {
  for (const char* name : {"epoll", "kqueue", "evport"}) {
    use(name);
    Batch all;
    system.schedule(1s, [&](sim::Kernel&) {
      while (all.size() < 100) all[watched(busy_socket(), readable)] = readable;
    });
    const Batch first = ready(forever);
    EXPECT_FALSE(first.empty()) << name;
    EXPECT_TRUE(std::ranges::includes(all, first)) << name;
    EXPECT_EQ(ready(), all) << name;
  }
}

TEST_F(Simulated, EdgeTriggeredEpollReportsEachArrivalOnce) {
  use<EpollPoller<sim::Kernel, Trigger::edge>>();
  const FdPair ends = *system.socket_pair();
  watched(ends.first, readable);
  for (int left = 2; left > 0; --left) {
    ASSERT_TRUE(system.send(ends.second, "never read"));
    EXPECT_EQ(ready(), (Batch{{ends.first, readable}}));
    EXPECT_EQ(ready(), Batch{});
  }
}

// ---- On this machine ----------------------------------------------------------------------------

using Real = Rig<RealSystem>;

class EachReal : public Real {
  void SetUp() override { use(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(, EachReal, testing::ValuesIn(poller_names<RealSystem>()), name_of);

TEST_P(EachReal, GivesEachReadyDescriptorOneEntryInEveryBatch) { expect_a_crowd_in_one_batch(); }

TEST_P(EachReal, ForgetsWhatIsUnwatched) { expect_silence_once_unwatched(); }

TEST_P(EachReal, FindsAPipeWithNoReaderWritable) { expect_a_pipe_with_no_reader_to_be_writable(); }

// As when a handler is replaced.
TEST_P(EachReal, AcceptsTheSameInterestAgainWhateverErrnoHolds) {
  const int fd = watched(busy_socket(), both);
  errno = EAGAIN;
  EXPECT_TRUE(change(fd, both, both));
  EXPECT_EQ(ready(), (Batch{{fd, both}}));
}

TEST_P(EachReal, NeverWakesEarly) {
  const Instant start = RealSystem::monotonic_time();
  ready(900us);
  EXPECT_GE(RealSystem::monotonic_time() - start, 900us);
}

TEST_P(EachReal, AcceptsTheLongestWait) {
  watched(busy_socket(), readable);
  EXPECT_EQ(ready(Duration::max()).size(), 1U);
}

// The signal repeats, so one of them arrives during the wait.
TEST_P(EachReal, TakesASignalForAnEmptyBatch) {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  ASSERT_EQ(sigaction(SIGALRM, &action, nullptr), 0);
  const itimerval often{.it_interval = {0, 1000}, .it_value = {0, 1000}};
  const itimerval never{};
  std::vector<Ready> entries;
  ASSERT_EQ(setitimer(ITIMER_REAL, &often, nullptr), 0);
  const Result<> polled = poll(forever, entries);
  setitimer(ITIMER_REAL, &never, nullptr);
  EXPECT_TRUE(polled && entries.empty());
}

// It watches `close`, and not the table of descriptors, in which libkqueue has others of its own.
TEST_F(Real, APollersDescriptorClosesOnExecAndWithThePoller) {
  struct Spy : RealSystem {
    Result<> close(int fd) {
      flags_of_closed.push_back(fcntl(fd, F_GETFD));
      return RealSystem::close(fd);
    }
    std::vector<int> flags_of_closed;
  };
  for_each_poller<Spy>([]<class P>() {
    const std::string_view name = P::name;
    if (name == "poll" || name == "select") return;
    Spy spy;
    {
      const P poller{spy};
    }
    EXPECT_EQ(spy.flags_of_closed, std::vector{FD_CLOEXEC}) << name;
  });
}

TEST_F(Real, EveryStreamIsNonBlockingAndClosesOnExec) {
  const FdPair pipe = system.pipe().or_throw("pipe");
  const FdPair pair = system.socket_pair().or_throw("socket_pair");
  const int listener = system.listen({}, 1).or_throw("listen");
  const int client = system.connect({*system.local_port(listener)}).or_throw("connect");
  use("poll");
  watched(listener, readable);
  ready(forever);
  const int server = system.accept(listener).or_throw("accept");
  for (const int fd :
       {pipe.first, pipe.second, pair.first, pair.second, listener, client, server}) {
    EXPECT_EQ(fcntl(owned(fd), F_GETFD), FD_CLOEXEC) << fd;
    EXPECT_NE(fcntl(fd, F_GETFL) & O_NONBLOCK, 0) << fd;
  }
}

TEST_F(Real, SelectRefusesWhatItsSetsCannotHold) {
  ASSERT_EQ(raise_descriptor_limit(1025), 1025);
  use("select");
  const int last = watched(owned(dup2(busy_socket(), 1023)), both);
  const int beyond = owned(dup2(busy_socket(), 1024));
  EXPECT_EQ(change(beyond, none, both).error(), std::errc::result_out_of_range);
  EXPECT_EQ(ready(), (Batch{{last, both}}));
}

// ---- The default --------------------------------------------------------------------------------

struct WithoutPorts : sim::Kernel {
  void port_create() = delete;
};
struct WithKqueueAlone : WithoutPorts {
  void epoll_create() = delete;
};
struct WithNoQueue : WithKqueueAlone {
  void kqueue() = delete;
};
static_assert(std::same_as<BestPoller<sim::Kernel>, EvportPoller<sim::Kernel>>);
static_assert(std::same_as<BestPoller<WithoutPorts>, EpollPoller<WithoutPorts>>);
static_assert(std::same_as<BestPoller<WithKqueueAlone>, KqueuePoller<WithKqueueAlone>>);
static_assert(std::same_as<BestPoller<WithNoQueue>, SelectPoller<WithNoQueue>>);

}  // namespace
}  // namespace ae
