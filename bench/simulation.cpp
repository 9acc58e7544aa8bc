// Testing: the simulated kernel beside the real one, and how long judging takes.

#include <fmt/format.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include "ae/wait.hpp"
#include "bench/harness.hpp"
#include "bench/stopwatch.hpp"
#include "real_pollers/default_loop.hpp"
#include "sim_poller/kernel.hpp"
#include "tests/support/programs.hpp"

namespace ae::bench {
namespace {

// Both ends of a TCP connection on one loop. Each sends back what it receives.
template <class S>
double echo_round_trip(S& system, std::size_t size, int connections) {
  EventLoop<EpollPoller<S>, MonotonicClock<S>> loop{system, 1024};
  std::vector<char> buffer(size);
  std::size_t received = 0;
  const FileHandler echo = [&](int fd, Mask) {
    const std::size_t count = system.receive(fd, buffer).or_throw("receiving");
    if (system.send(fd, {buffer.data(), count}).or_throw("sending") != count) {
      throw std::runtime_error("a short write");
    }
    received += count;
  };

  std::vector<int> sockets{system.listen(Endpoint{}, 1).or_throw("listening")};
  const Endpoint server{system.local_port(sockets[0]).or_throw("finding the port")};
  for (int made = 0; made < connections; ++made) {
    const int client = system.connect(server).or_throw("connecting");
    wait(system, sockets[0], Mask::readable, forever).or_throw("waiting");
    for (const int fd : {client, system.accept(sockets[0]).or_throw("accepting")}) {
      sockets.push_back(fd);
      system.set_no_delay(fd).or_throw("setting TCP_NODELAY");
      loop.watch(fd, Mask::readable, echo).or_throw("watching");
    }
    system.send(client, {buffer.data(), size}).or_throw("sending");
  }

  const double each = nanoseconds_each([&](std::size_t trips) {
    received = 0;
    while (received < 2 * size * trips) loop.run_once().or_throw("iterating");
    return received / (2 * size);
  });
  for (const int fd : sockets) {
    loop.unwatch(fd);
    system.close(fd).or_throw("closing");
  }
  return each;
}

void echo() {
  const Table table{"simulation-echo", "The simulated kernel",
                    "An echo round trip, with the same loop, epoll poller and handlers on the "
                    "simulated kernel and on "
                    "loopback TCP. One thread serves both ends, so the real kernel never has to "
                    "wake anything.",
                    "ns", "Bytes / connections"};
  for (const auto& [size, connections] : {std::pair{32U, 1}, {32U, 100}, {4096U, 1}}) {
    const auto simulated = [=] {
      sim::Kernel kernel;
      return echo_round_trip(kernel, size, connections);
    };
    const auto real = [=] { return echo_round_trip(real_system, size, connections); };
    compare(table, fmt::format("{} / {}", size, connections),
            {{"simulated", simulated}, {"real", real}}, {{"simulated", {"real"}}});
  }
}

double seconds_to_check(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{test::build_folder / "bin/ae-conform", "check"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const auto start = std::chrono::steady_clock::now();
  const test::Finished judged = test::run_program(command);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  constexpr int does_not_conform = 1;  // which is a verdict too
  if (judged.status > does_not_conform) throw std::runtime_error(judged.output);
  return taken.count();
}

void judging() {
  const Table table{"simulation-check", "Judging a loop",
                    "A whole default run of `ae-conform check`, by the wall clock. For Redis, it "
                    "includes shrinking each failure.",
                    "seconds", "Subject"};
  const auto row = [&](const std::string& name, const std::vector<std::string>& arguments) {
    compare(table, name, {{"ae-conform", [&] { return seconds_to_check(arguments); }}});
  };
  row("The reference", {});
  row("Redis 7.0, as `redis-check-rdb`", {"redis-check-rdb"});
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::echo();
    ae::bench::judging();
  });
}
