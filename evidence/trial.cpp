// trial POLLER SEED [shrink | findings]
//
// What `ae-conform check --strict --fail-fast` does, in one process, for a copy of the reference
// that is mutated or instrumented. The poller "all" is each of them.
//
// It prints the number of scenarios and what ended them: a clause, "crash", "spin", "probe" (the
// loop could not be judged at all) or "nothing". With `shrink`, the failing scenario follows.
// With `findings` it does not stop at the first: the clauses that head them follow, on one line.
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

enum class Mode : std::uint8_t { first, shrink, findings };

// The first clause, and then what the mode asks for.
std::string verdict(const Findings& findings, Mode mode) {
  std::vector<const Witness*> heads;
  std::string ids;
  for (const auto& [clause, failure] : findings.failures) {
    if (failure.follows_from) continue;
    heads.push_back(&failure.witness);
    ids += fmt::format("{} ", clause.id());
  }
  return fmt::format("{}\n{}", heads.front()->clause.id(),
                     mode == Mode::shrink     ? text(heads.front()->series)
                     : mode == Mode::findings ? ids
                                              : "");
}

std::string judge(const std::string& poller, std::uint64_t seed, Mode mode,
                  std::uint64_t& scenarios) try {
  std::vector<Configuration> configurations = reference_configurations();
  std::erase_if(configurations, [&](const Configuration& configuration) {
    return poller != "all" && !configuration.name.starts_with(poller + "_");
  });
  if (configurations.empty()) throw std::invalid_argument("there is no poller " + poller);

  const Micros patience = mode == Mode::first ? Millis{2000} : Millis{60'000};
  Plan plan{.seed = seed, .shards = configurations.size()};
  if (mode != Mode::findings) plan.stops_at = [](Clause) { return true; };
  plan.on_progress = [&](std::size_t clauses_broken) {
    if (clauses_broken == 0) ++scenarios;
    allow(patience);
  };
  for (const Configuration& configuration : configurations) {
    allow(patience);
    const auto subject = configuration.make();
    Campaign campaign{*subject, probe(*subject),
                      mode == Mode::first ? Shrinking::off : Shrinking::on};
    campaign.run(plan);
    if (!campaign.findings().failures.empty()) return verdict(campaign.findings(), mode);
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
    fmt::print(stderr, "usage: trial POLLER SEED [shrink | findings]\n");
    return EXIT_FAILURE;
  }
  // Those begun so far, in memory that outlives a crash.
  void* shared = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return EXIT_FAILURE;
  std::uint64_t& scenarios = *new (shared) std::uint64_t{1};

  const pid_t child = fork();
  if (child == 0) {
    const Mode mode = argc <= 3                          ? Mode::first
                      : std::string{argv[3]} == "shrink" ? Mode::shrink
                                                         : Mode::findings;
    const std::string ending = judge(argv[1], std::stoull(argv[2]), mode, scenarios);
    fmt::print("{} {}\n", scenarios, ending);
    return EXIT_SUCCESS;
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return EXIT_FAILURE;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  fmt::print("{} {}\n", scenarios, WTERMSIG(status) == SIGPROF ? "spin" : "crash");
}
