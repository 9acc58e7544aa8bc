// An echo server holds 10,000 loopback connections at once, and afterwards holds nothing.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "ae/wait.hpp"
#include "real_pollers/default_loop.hpp"
#include "real_pollers/descriptor_limit.hpp"

namespace ae {
namespace {

constexpr int connections = 10'000;
constexpr int set_size = connections + 100;
constexpr int wave = 100;  // how many wait to be accepted, within any system's backlog

void expect_echo(int fd, const std::string& sent) {
  std::array<char, 16> buffer{};
  wait(real_system, fd, Mask::readable, forever).or_throw("wait");
  const std::size_t size = RealSystem::receive(fd, buffer).or_throw("receive");
  if (std::string_view{buffer.data(), size} != sent) throw std::runtime_error{"a wrong echo"};
}

void exchange_numbers(std::span<const int> fds) {
  for (const int fd : fds) {
    wait(real_system, fd, Mask::writable, forever).or_throw("wait");
    RealSystem::send(fd, std::to_string(fd)).or_throw("send");
  }
  for (const int fd : fds) expect_echo(fd, std::to_string(fd));
}

// In a process of their own, since each connection takes two descriptors. Each client is heard as
// it joins, and again once all have. A failure aborts the process.
[[noreturn]] void be_clients(std::uint16_t port, int count) noexcept {
  std::vector<int> fds;
  while (std::ssize(fds) < count) {
    fds.push_back(RealSystem::connect({port}).or_throw("connect"));
    const linger no_time_wait{.l_onoff = 1, .l_linger = 0};
    setsockopt(fds.back(), SOL_SOCKET, SO_LINGER, &no_time_wait, sizeof no_time_wait);
    if (fds.size() % wave == 0) exchange_numbers(std::span{fds}.last(wave));
  }
  exchange_numbers(fds);
  _exit(0);
}

template <class P>
void serve(int count) {
  const Descriptor listener{real_system, RealSystem::listen({}, wave).or_throw("listen")};
  const FdPair lifeline = RealSystem::pipe().or_throw("pipe");  // hangs up as the clients exit
  const Descriptor clients_ended{real_system, lifeline.first};
  const std::uint16_t port = *RealSystem::local_port(listener.get());
  const pid_t clients = posix::number(fork()).or_throw("fork");
  if (clients == 0) {
    close(listener.get());
    be_clients(port, count);
  }
  close(lifeline.second);

  // Only a connection's handler owns it, so it closes only if the loop lets that handler go.
  const auto token = std::make_shared<char>();
  const auto open = [&] { return token.use_count() - 1; };
  long most_open = 0;
  EventLoop<P, DefaultClock> loop{real_system, set_size};
  const auto accept_all = [&](int, Mask) {
    while (const auto accepted = RealSystem::accept(listener.get())) {
      const auto socket = std::make_shared<Descriptor<RealSystem>>(real_system, *accepted);
      const auto echo = [&loop, socket, token](int fd, Mask) {
        std::array<char, 16> buffer{};
        const auto size = RealSystem::receive(fd, buffer);
        if (!size || *size == 0) return loop.unwatch(fd);
        RealSystem::send(fd, {buffer.data(), *size}).or_throw("send");
      };
      loop.watch(*accepted, Mask::readable, echo).or_throw("watch");
    }
    most_open = std::max(most_open, open());
  };
  loop.watch(listener.get(), Mask::readable, accept_all).or_throw("watch");
  loop.watch(lifeline.first, Mask::readable, [&](int, Mask) { loop.stop(); }).or_throw("watch");
  loop.run().or_throw("run");

  int status = -1;
  waitpid(clients, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(most_open, count);
  loop.unwatch(lifeline.first);
  loop.unwatch(listener.get());
  bool gave_up = false;
  loop.after(std::chrono::minutes{1}, [&] { gave_up = true; });
  while (open() > 0 && !gave_up) loop.run_once().or_throw("run_once");
  EXPECT_EQ(open(), 0);
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

// Under AddressSanitizer this stands still, and its leak checker does the counting.
std::size_t heap_bytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

template <class P>
void expect_nothing_left_behind() {
  ASSERT_EQ(raise_descriptor_limit(set_size), set_size) << "raise the hard limit: ulimit -Hn";
  serve<P>(wave);  // fills malloc's caches, which it counts as in use
  const auto descriptors = open_descriptors();
  const std::size_t bytes = heap_bytes();
  serve<P>(connections);
  EXPECT_LT(heap_bytes(), bytes + connections) << "a byte or more is left of each connection";
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(TenThousandConnections, OnEpoll) { expect_nothing_left_behind<EpollPoller<RealSystem>>(); }
TEST(TenThousandConnections, OnPoll) { expect_nothing_left_behind<PollPoller<RealSystem>>(); }

}  // namespace
}  // namespace ae
