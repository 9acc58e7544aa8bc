#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "bench/stopwatch.hpp"

// The work that every event loop is given. A trial is a fresh process that does one workload on one
// loop and prints one figure, so no contestant inherits another's heap.
namespace ae::bench {

using namespace std::chrono_literals;
using Millis = std::chrono::milliseconds;

// Above every descriptor that a trial is handed.
inline constexpr int set_size = 20'000;

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "expected %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

// An event loop with numbered one-shot timers. Each timer that fires decrements `awaited`, and
// quits at zero. `watch` takes a Chain::Link, which must outlive the loop's running.
template <class L>
concept Contender = requires(L loop, std::size_t timer, Millis delay) {
  L{timer};  // how many
  loop.start(timer, delay);
  loop.restart(timer, delay);
  loop.stop(timer);
  loop.iterate();  // once, without blocking
  loop.run();
  loop.quit();
  loop.awaited = 1;
};

// The nth of a series of scattered numbers below a bound. A generator, or a table of its draws,
// would cost as much as the cheapest operation.
struct Draws {
  std::size_t operator[](std::uint64_t n) const {
    std::uint64_t mixed = n * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
    return ((mixed >> 32) * bound) >> 32;
  }

  std::uint64_t bound;
};

// Rings of socket pairs, each with one byte going round. The pairs are inherited, with consecutive
// numbers, so that every contestant meets the same kernel objects.
template <class Loop>
class Chain {
 public:
  struct Link {
    Chain* chain;
    int fd;
    int next;
    std::size_t timer;

    void on_readable() const {
      std::array<char, 16> buffer;
      require(::recv(fd, buffer.data(), buffer.size(), 0) == 1, "one byte");
      pass_on();
    }

    void pass_on() const {
      if (chain->timeouts_) chain->loop_.restart(timer, 60s);
      require(::send(next, "x", 1, 0) == 1, "room for a byte");
      if (++chain->events_ == chain->quit_at_) chain->loop_.quit();
    }
  };

  Chain(Loop& loop, int first_fd, std::size_t pairs, std::size_t rings, bool timeouts)
      : loop_(loop), timeouts_(timeouts), links_(pairs) {
    const auto reader = [&](std::size_t pair) { return first_fd + 2 * static_cast<int>(pair); };
    const std::size_t length = pairs / rings;
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const std::size_t next = pair - pair % length + (pair + 1) % length;
      links_[pair] = {this, reader(pair), reader(next) + 1, pair};
      char left_over = 0;
      static_cast<void>(::recv(reader(pair), &left_over, 1, 0));
      loop.watch(links_[pair]);
      if (timeouts) loop.start(pair, 60s);
    }
    for (std::size_t pair = 0; pair < pairs; pair += length) links_[pair].pass_on();
  }

  // A loop finishes its batch, so it may do more than it was asked.
  std::size_t run(std::size_t events) {
    const std::size_t before = events_;
    quit_at_ = before + events;
    loop_.run();
    return events_ - before;
  }

 private:
  Loop& loop_;
  bool timeouts_;
  std::size_t events_ = 0;
  std::size_t quit_at_ = 0;
  std::vector<Link> links_;
};

// One descriptor that is never ready, so that an iteration really polls.
struct IdleLink {
  int fd = [] {
    std::array<int, 2> ends{};
    require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "a socket");
    return ends[0];
  }();

  static void on_readable() { require(false, "silence"); }
  static void pass_on() { on_readable(); }
};

template <Contender Loop>
class TimerWork {
 public:
  explicit TimerWork(std::size_t count) : count_(count), loop_(count + 1) { loop_.watch(idle_); }

  // With churn, their ids are scattered among ten times as many that have ended.
  void start_all(bool with_churn) {
    for (std::size_t timer = 0; timer < count_; ++timer) {
      loop_.start(timer, distant(timer));
      if (!with_churn) continue;
      for (std::size_t left = spread[timer] % 20; left > 0; --left) come_and_go(left);
    }
    loop_.iterate();
  }

  double create_and_delete() {
    return with_iterations([this](std::size_t n) { come_and_go(n); });
  }

  double rearm() {
    return with_iterations(
        [this, timers = Draws{count_}](std::size_t n) { loop_.restart(timers[n], 60s); });
  }

  double iterate() {
    return nanoseconds_each(repeating([this](std::size_t) { loop_.iterate(); }));
  }

  double create_and_expire() {
    const auto cycle = [this](std::size_t) {
      for (std::size_t timer = 0; timer < count_; ++timer) loop_.start(timer, 0ms);
      drain();
    };
    return nanoseconds_each(repeating(cycle)) / static_cast<double>(count_);
  }

  // All are due by the time that the loop looks.
  double expire() {
    start_within(50ms);
    std::this_thread::sleep_for(55ms);
    const Stopwatch watch;
    drain();
    return watch.nanoseconds() / static_cast<double>(count_);
  }

  // They fall due a few at a time, while the loop sleeps and wakes.
  double expire_gradually() {
    start_within(500ms);
    const Stopwatch watch;
    loop_.awaited = count_;
    loop_.run();
    require(loop_.awaited == 0, "every timer to fire");
    return watch.nanoseconds() / static_cast<double>(count_);
  }

 private:
  static constexpr Draws spread{30'000};  // of delays, in milliseconds

  static Millis distant(std::size_t n) { return 30s + Millis{spread[n]}; }

  void come_and_go(std::size_t n) {
    loop_.start(count_, distant(n));
    loop_.stop(count_);
  }

  void start_within(Millis span) {
    loop_.iterate();  // for loops that count from a cached time
    for (std::size_t timer = 0; timer < count_; ++timer) {
      loop_.start(timer, 1ms + Millis{spread[timer]} % span);
    }
  }

  // Some loops release a timer in the iteration after the one that fired it.
  void drain() {
    for (loop_.awaited = count_; loop_.awaited > 0;) loop_.iterate();
    loop_.iterate();
  }

  // Runs long enough to include work that is put off until every timer has been replaced.
  double with_iterations(auto operation) {
    const auto step = [this, operation](std::size_t n) {
      operation(n);
      if (n % 256 == 255) loop_.iterate();
    };
    return nanoseconds_each(repeating(step), 2 * count_);
  }

  std::size_t count_;
  IdleLink idle_;
  Loop loop_;
};

// A trial's arguments: WORKLOAD COUNT, and for the chain, RINGS FIRST-DESCRIPTOR.
struct Order {
  explicit Order(std::span<char*> arguments) {
    require(arguments.size() >= 2, "a workload and a count");
    workload = arguments[0];
    count = std::strtoul(arguments[1], nullptr, 10);
    if (arguments.size() < 4) return;
    rings = std::strtoul(arguments[2], nullptr, 10);
    first_fd = std::atoi(arguments[3]);
  }

  std::string_view workload;
  std::size_t count = 0;
  std::size_t rings = 0;
  int first_fd = -1;
};

// Takes a figure, prints it and ends the process, which is quicker than taking the loop apart.
[[noreturn]] inline void report(double figure) {
  std::printf("%.6g\n", figure);
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

template <class Loop>
[[noreturn]] void run_chain(const Order& order) {
  Loop loop{order.count};
  Chain chain{loop, order.first_fd, order.count, order.rings, order.workload == "chain-timeouts"};
  chain.run(1);  // some loops put off registering until now
  report(nanoseconds_each([&](std::size_t events) { return chain.run(events); }));
}

template <Contender Loop>
[[noreturn]] void run_trial(const Order& order) {
  const std::string_view workload = order.workload;
  if (order.rings > 0) run_chain<Loop>(order);
  TimerWork<Loop> work{order.count};
  if (workload == "create-expire") report(work.create_and_expire());
  if (workload == "expire") report(work.expire());
  if (workload == "expire-gradually") report(work.expire_gradually());
  work.start_all(workload == "rearm-churned");
  if (workload == "create-delete") report(work.create_and_delete());
  if (workload == "iterate") report(work.iterate());
  require(workload.starts_with("rearm"), "a known workload");
  report(work.rearm());
}

}  // namespace ae::bench
