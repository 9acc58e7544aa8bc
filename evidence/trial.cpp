// trial POLLER SEED [shrink]
//
// What `ae-conform check --strict --fail-fast` does, in one process, for a copy of the reference
// that is mutated or instrumented. The poller "all" is each of them.
//
// It prints the number of scenarios and what ended them: a clause, "crash", "spin", "probe" (the
// loop could not be judged at all) or "nothing". With `shrink`, the failing scenario follows.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "properties/scenario/scenario_text.hpp"
#include "properties/search/campaign.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"

namespace {

using namespace ae::properties;

// SIGPROF ends the process unless this is called again within that much processor time.
void allow(Micros time) {
  constexpr std::int64_t million = 1'000'000;
  const itimerval timer{.it_interval{}, .it_value{time.count() / million, time.count() % million}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

std::string judge(const std::string& poller, std::uint64_t seed, Shrinking shrinking,
                  std::uint64_t& scenarios) try {
  std::vector<Configuration> configurations = reference_configurations();
  std::erase_if(configurations, [&](const Configuration& configuration) {
    return poller != "all" && !configuration.name.starts_with(poller + "_");
  });
  if (configurations.empty()) throw std::invalid_argument("there is no poller " + poller);

  const Micros patience = shrinking == Shrinking::on ? Millis{60'000} : Millis{2000};
  Plan plan{.seed = seed, .shards = configurations.size(), .stops_at = [](Clause) { return true; }};
  plan.on_progress = [&](const Findings& findings) {
    if (findings.failures.empty()) ++scenarios;
    allow(patience);
  };
  for (const Configuration& configuration : configurations) {
    allow(patience);
    const auto subject = configuration.make();
    Campaign campaign{*subject, probe(*subject), shrinking};
    campaign.run(plan);
    for (const auto& [clause, failure] : campaign.findings().failures) {
      return fmt::format("{}\n{}", clause.id(),
                         shrinking == Shrinking::on ? text(failure.witness.series) : "");
    }
    ++plan.shard;
  }
  --scenarios;
  return "nothing";
} catch (const CannotJudge&) {
  return "probe";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: trial POLLER SEED [shrink]\n");
    return EXIT_FAILURE;
  }
  // Those begun so far, in memory that outlives a crash.
  void* shared = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return EXIT_FAILURE;
  std::uint64_t& scenarios = *new (shared) std::uint64_t{1};

  const pid_t child = fork();
  if (child == 0) {
    const Shrinking shrinking = argc > 3 ? Shrinking::on : Shrinking::off;
    const std::string ending = judge(argv[1], std::stoull(argv[2]), shrinking, scenarios);
    fmt::print("{} {}\n", scenarios, ending);
    return EXIT_SUCCESS;
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return EXIT_FAILURE;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  fmt::print("{} {}\n", scenarios, WTERMSIG(status) == SIGPROF ? "spin" : "crash");
}
