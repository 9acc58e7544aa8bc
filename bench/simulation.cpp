// Testing: the simulated kernel beside the real one, and how fast scenarios are judged.

#include <fmt/format.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

#include "ae/wait.hpp"
#include "bench/harness.hpp"
#include "bench/stopwatch.hpp"
#include "conformance/ae/assessment.hpp"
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
  const Table table{"simulation-echo", "An echo round trip",
                    "The same loop, epoll poller and handlers on the simulated kernel and on "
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
            {{"simulated", simulated}, {"real", real}}, {{"simulated", {"real"}, 10}});
  }
}

// The candidate must outlive the result. Its defects are found before any sample is taken.
Contestant judging(std::string name, const properties::Probed& candidate) {
  const auto campaign = std::make_shared<properties::Campaign>(
      *candidate.subject, candidate.dialect, properties::Shrinking::off);
  campaign->run({.scenarios = 5000});
  const auto trial = [campaign, seed = std::uint64_t{1}]() mutable {
    const std::uint64_t before = campaign->findings().steps;
    const auto start = std::chrono::steady_clock::now();
    campaign->run({.seed = ++seed, .scenarios = 5000});
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    return static_cast<double>(campaign->findings().steps - before) / taken.count() / 1e6;
  };
  return {std::move(name), trial};
}

void scenarios() {
  const Table table{"simulation-steps",
                    "Judging scenarios",
                    "Steps generated, run and checked, by the wall's time, as `ae-conform check` "
                    "does it. The reference runs in the judge's process, on each poller over the "
                    "simulated kernel; libae and Redis run in a child, as foreign subjects.",
                    "million steps a second",
                    "Subject",
                    Better::higher};
  if (!wanted(table)) return;
  const auto references = conformance::the_reference("", "monotonic").loops;
  for (const auto& reference : references) {
    if (reference.dialect.has_own_process) continue;
    compare(table, "reference on " + reference.name.substr(0, reference.name.rfind('_')),
            {judging("reference", reference)}, {{.ours = "reference", .limit = 1}});
  }
  for (const auto& [name, file] :
       {std::pair{"libae", "lib/libae.so"},
        {"Redis 7.4", "../packages/redis-server-7.4.7/bin/redis-server"}}) {
    const auto foreign = conformance::candidate_named(test::build_folder / file).loops;
    compare(table, name,
            {judging("reference", references.front()), judging("foreign", foreign.front())},
            {{"foreign", {"reference"}, 1.0 / 5}});
  }
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::echo();
    ae::bench::scenarios();
  });
}
