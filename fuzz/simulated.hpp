#pragma once

#include <cstdint>
#include <memory>

#include "fuzz/harness.hpp"
#include "resp/server/server.hpp"
#include "sim_poller/runner/explore.hpp"

// For the fuzzers that run the server on the simulated kernel.
namespace ae::fuzz {

inline constexpr std::uint16_t port = 6379;

// Some seeds crash the server hundreds of times before it has accepted anybody. Those runs would be
// long, and show no more than short ones.
inline sim::Process& start_server(sim::Simulation& sim, resp::ServerOptions options) {
  constexpr int most_lives = 8;
  options.endpoint.port = port;
  const auto lives = std::make_shared<int>(0);
  return sim.start_with({.name = "server"}, [&sim, options, lives](Environment& environment) {
    if (++*lives == most_lives) sim.stop_faults();
    return std::make_shared<resp::Server>(environment, options);
  });
}

// Runs a test that has failed again, to shrink its faults and show its timeline.
[[noreturn]] inline void fail_with_timeline(const sim::Test& test, std::uint64_t seed,
                                            sim::Fault faults) {
  const sim::Search again{.seeds = 1, .first_seed = seed, .folder = std::nullopt};
  fail(sim::explore("server", test, {.faults = faults}, again).text());
}

}  // namespace ae::fuzz
