// Other people's servers, and our own, as their packages ship them. AE_TWICE=200 runs more seeds.
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>

#include "sim_poller/runner/explore.hpp"
#include "tests/support/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;

std::string packaged(const char* path) { return test::source_folder / "build/packages" / path; }

// Its replies draw on chance, on the clock and on a background thread, where the server has them.
void converse(Simulation& sim, const std::vector<std::string>& command) {
  Executable& server = sim.spawn("server", command);
  for (int i = 0; i < 3; ++i) {
    Client& client = sim.client().connect(7000);
    client.send("MSET a 1 b 2 c 3\r\nSADD s x y z\r\nSPOP s\r\nRANDOMKEY\r\nSET t 1 PX 50\r\n");
    client.sleep(200ms)
        .send("TIME\r\nGET t\r\nFLUSHALL\r\nECHO done\r\n")
        .receive_until("done\r\n");
  }
  sim.run_clients();
  sim.stop_faults();
  sim.run_for(2s);
  server.signal(SIGTERM);
  sim.run_for(5s);
  sim.check(server.exit_status() == 0, "it shuts down cleanly");
  sim.run();
}

void expect_same_timelines(const std::string& program) {
  const char* const asked = std::getenv("AE_TWICE");
  const std::uint64_t seeds = asked == nullptr ? 8 : std::stoull(asked);
  const Test test = [&](Simulation& sim) {
    converse(sim, {program, "--port", "7000", "--appendonly", "yes"});
  };
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Injector faults = Injector::from_seed(seed, Fault::all - Fault::disk_error);
    const Report first{Simulation::once(test, faults, {}, Recording::on)};
    const Report second{Simulation::once(test, faults, {}, Recording::on), {}, 1};
    ASSERT_TRUE(second) << second;
    ASSERT_TRUE(first.timeline.events() == second.timeline.events()) << "seed " << seed;
  }
}

TEST(Packaged, AeServer) { expect_same_timelines(test::build_folder / "bin/ae-server"); }

// Debian's redis-check-rdb is Redis 7.0, and serves if it is called by the server's name.
TEST(Packaged, DebiansRedis) {
  const test::TemporaryFolder folder;
  std::filesystem::create_symlink("/usr/bin/redis-check-rdb", folder.path() / "redis-server");
  expect_same_timelines(folder.path() / "redis-server");
}

TEST(Packaged, Redis7) { expect_same_timelines(packaged("redis-server-7.4.7/bin/redis-server")); }
TEST(Packaged, Redis8) { expect_same_timelines(packaged("redis-server-8.8.0/bin/redis-server")); }

TEST(Packaged, Valkey) {
  const std::string valkey = packaged("valkey-server-9.1.0/bin/valkey-server");
  if (!std::filesystem::exists(valkey)) GTEST_SKIP() << "./run matrix fetches it";
  expect_same_timelines(valkey);
}

// Redis 8.8.0 leaves a malformed header unanswered if it is read apart from the count before it.
TEST(Packaged, TheStallOfRedis8IsFoundAndShrunk) {
  const auto test = [](const char* redis) {
    return [redis](Simulation& sim) {
      sim.spawn("redis", {packaged(redis), "--port", "7000"});
      sim.client().connect(7000).send("*1\r\n$-4\r\n").receive_to_end();
      sim.run();
    };
  };
  const Rules rules{.faults = Fault::short_read | Fault::short_write | Fault::latency,
                    .patience = 1s};
  const Search search{.first_seed = 30, .folder = {}};
  const Report stalled = explore("t", test("redis-server-8.8.0/bin/redis-server"), rules, search);
  ASSERT_FALSE(stalled);
  EXPECT_EQ(stalled.failure->diagnosis, Diagnosis::blocks_for_ever) << stalled;
  EXPECT_LE(stalled.schedule.faults.size(), 2U) << stalled;
  EXPECT_TRUE(replay("t", test("redis-server-7.4.7/bin/redis-server"), stalled.schedule, rules));
}

}  // namespace
}  // namespace ae::sim
