// Unmodified programs on the simulated kernel: seeds a second, and resp-conform beside loopback.

#include <chrono>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/harness.hpp"
#include "sim_poller/runner/explore.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/servers.hpp"

namespace ae::bench {
namespace {

// `work` returns how many things it did.
double per_second(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  const double count = work();
  return count / std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

void seeds() {
  const Table table{"spawn-seeds",
                    "Exploring a spawned server",
                    "The C echo server of examples/spawn and two clients, under every fault, by "
                    "the wall's time. Each run and each restart is a fresh process.",
                    "seeds a second",
                    "Server",
                    Better::higher};
  const auto test = [](sim::Simulation& sim) {
    sim.spawn("server", {test::build_folder / "examples/c_server", "7000"});
    for (int i = 0; i < 2; ++i) sim.client().connect(7000).send("hello").expect("hello").close();
    sim.run();
  };
  const auto explore = [&] {
    const sim::Report report = sim::explore("echo", test, {}, {.seeds = 500, .folder = {}});
    if (!report) throw std::runtime_error(report.text());
    return static_cast<double>(report.runs);
  };
  compare(table, "C echo", {{"simulated", [&] { return per_second(explore); }}});
}

double cases_a_second(std::vector<std::string> arguments) {
  const test::TemporaryFolder folder;
  const std::string report = folder.path() / "report.json";
  arguments.insert(arguments.begin(), {test::build_folder / "bin/resp-conform", "--json", report});
  return per_second([&] {
    const test::Finished judged = test::run_program(arguments);
    if (judged.status != 0) throw std::runtime_error(judged.output);
    return nlohmann::json::parse(test::contents_of(report)).at("cases").get<double>();
  });
}

void judging() {
  const Table table{"spawn-resp-conform",
                    "Judging Redis 7.0",
                    "The cases that a whole default run of `resp-conform` reports, over its time "
                    "by the wall's clock. Both sides judge the same cases, and each counts once "
                    "however often it is sent. The simulated side also starts the server, and "
                    "sends most cases once more with faults.",
                    "cases a second",
                    "Server",
                    Better::higher};
  if (!wanted(table)) return;
  const test::TemporaryFolder folder;
  const std::string redis = folder.path() / "redis-server";
  std::filesystem::create_symlink("/usr/bin/redis-check-rdb", redis);
  const test::RedisServer real{redis};
  const std::vector<std::string> simulated{"--", redis, "--port", "7000", "--save", ""};
  const std::vector<std::string> loopback{"--disposable", "--port", std::to_string(real.port())};
  compare(table, "Redis 7.0",
          {{"simulated", [&] { return cases_a_second(simulated); }},
           {"loopback", [&] { return cases_a_second(loopback); }}},
          {{"simulated", {"loopback"}}});
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::seeds();
    ae::bench::judging();
  });
}
