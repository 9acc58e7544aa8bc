#include "sim_poller/runner/explore.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "sim_poller/runner/saved_failure.hpp"
#include "sim_poller/runner/shrinker.hpp"

namespace ae::sim {
namespace {

// Running a seed twice, with a timeline each time, costs several plain runs.
bool is_run_twice(std::uint64_t run) { return run <= 4 || run % 64 == 0; }

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>{value};
}

std::string for_shell(const std::string& path) {
  std::string quoted = "'";
  for (const char c : path) quoted += c == '\'' ? std::string{R"('\'')"} : std::string{c};
  return quoted + '\'';
}

Report report_of(std::string_view name, Outcome outcome, std::uint64_t runs) {
  const std::size_t faults = outcome.schedule.faults.size();
  return {std::move(outcome), word_for(name), runs, faults};
}

// A program that aborts or hangs leaves no report, so AE_VERBOSE prints each run as it goes.
Outcome run_once(const Test& test, const Injector& faults, const Rules& rules,
                 Recording recording = Recording::off) {
  if (variable("AE_VERBOSE").value_or("0") != "0") {
    std::fprintf(stderr, "Seed %s:\n", std::to_string(faults.injected().seed).c_str());
    recording = Recording::aloud;
  }
  return Simulation::once(test, faults, rules, recording);
}

Outcome recorded(const Test& test, const Schedule& schedule, const Rules& rules) {
  return run_once(test, Injector::from_schedule(schedule), rules, Recording::on);
}

Failure not_deterministic(const std::string& difference) {
  return {Diagnosis::not_deterministic,
          "the same seed ran differently twice. Look for a real clock, a random device, a static "
          "variable, or an order that depends on addresses. " +
              difference};
}

// Runs `first` again, and makes it a failure if anything differs.
Outcome confirmed(Outcome first, const Test& test, const Rules& rules) {
  const Outcome second = recorded(test, first.schedule, rules);
  const auto& ours = first.timeline.events();
  const auto& theirs = second.timeline.events();
  const auto [one, other] = std::ranges::mismatch(ours, theirs);
  if (one != ours.end() || other != theirs.end()) {
    first.failure = not_deterministic(
        "The first difference:\n" + (one == ours.end() ? "  nothing more" : to_string(*one)) +
        '\n' + (other == theirs.end() ? "  nothing more" : to_string(*other)));
  }
  return first;
}

Report shrunk(Report report, const Test& test, const Rules& rules) {
  const Failure found = *report.failure;
  if (found.diagnosis == Diagnosis::not_deterministic) return report;
  const Schedule smallest = shrink(report.schedule, [&](const Schedule& candidate) {
    Outcome outcome = run_once(test, Injector::from_schedule(candidate), rules);
    const bool same = outcome.failure && outcome.failure->diagnosis == found.diagnosis;
    return same ? std::optional{std::move(outcome.schedule)} : std::nullopt;
  });
  static_cast<Outcome&>(report) = confirmed(recorded(test, smallest, rules), test, rules);
  if (!report.failure)
    report.failure = not_deterministic("Only once did it find: " + found.message);
  return report;
}

void write_file(const std::filesystem::path& path, const std::string& contents) {
  std::ofstream file{path, std::ios::binary};
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path.string());
}

void save(Report& report, const std::filesystem::path& folder) {
  try {
    const std::string stem = (std::filesystem::absolute(folder) / report.name).lexically_normal();
    std::filesystem::create_directories(folder);
    write_file(stem + ".failure", to_text({report.name, report.schedule}, *report.failure));
    report.saved_as = stem + ".failure";
    write_file(stem + ".trace.json", report.timeline.trace_json());
  } catch (const std::runtime_error& error) {
    report.saving_error = error.what();
  }
}

std::optional<Report> replay_if_asked(const std::string& name, const Test& test,
                                      const Rules& rules) {
  const auto path = variable("AE_REPLAY");
  if (!path) return std::nullopt;
  const SavedFailure saved = read_saved_failure(*path);
  if (saved.test != name) {
    std::fprintf(stderr, "AE_REPLAY is for %s, so %s runs as usual\n", saved.test.c_str(),
                 name.c_str());
    return std::nullopt;
  }
  const Injector faults = Injector::from_schedule(saved.schedule);
  Outcome outcome = run_once(test, faults, rules, Recording::aloud);
  if (!outcome.failure) outcome = confirmed(std::move(outcome), test, rules);
  Report report = report_of(name, std::move(outcome), 1);
  if (report.schedule.faults.size() < saved.schedule.faults.size()) {
    std::fprintf(stderr, "Only %zu of the %zu saved faults struck: the program has changed\n",
                 report.schedule.faults.size(), saved.schedule.faults.size());
  }
  return report;
}

std::uint64_t seeds_to_run(const Search& search) {
  const auto asked = variable("AE_SEEDS");
  const std::uint64_t seeds = asked ? whole_number(*asked).value_or(0) : search.seeds;
  if (seeds > 0) return seeds;
  throw FormatError(asked ? "AE_SEEDS is " + in_quotes(*asked) + ": give a whole number above 0"
                          : "Search::seeds is 0, which would test nothing");
}

}  // namespace

Report explore(std::string_view name, const Test& test, const Rules& rules, const Search& search) {
  std::uint64_t seeds = 0;
  try {
    if (auto replayed = replay_if_asked(word_for(name), test, rules)) return std::move(*replayed);
    seeds = seeds_to_run(search);
  } catch (const FormatError& error) {
    return report_of(name, {Failure{Diagnosis::misuse, error.what()}, {}, {}}, 0);
  }
  for (std::uint64_t run = 1; run <= seeds; ++run) {
    const Injector faults = Injector::from_seed(search.first_seed + run - 1, rules.faults);
    Outcome outcome = is_run_twice(run)
                          ? confirmed(run_once(test, faults, rules, Recording::on), test, rules)
                          : run_once(test, faults, rules);
    if (!outcome.failure) continue;
    Report report = shrunk(report_of(name, std::move(outcome), run), test, rules);
    if (search.folder) save(report, *search.folder);
    return report;
  }
  return report_of(name, {}, seeds);
}

Report explore_bytes(std::string_view name, const Test& test, std::string_view bytes,
                     const Rules& rules) {
  const Injector faults = Injector::from_bytes(bytes, rules.faults);
  Report report = report_of(name, run_once(test, faults, rules), 1);
  if (report) return report;
  return shrunk(std::move(report), test, rules);
}

Report replay(std::string_view name, const Test& test, const Schedule& schedule,
              const Rules& rules) {
  return report_of(name, recorded(test, schedule, rules), 1);
}

std::string Report::text() const {
  if (!failure) return name + ": passed " + counted(runs, "run") + '\n';
  std::string text =
      name + ": " + std::string{name_of(failure->diagnosis)} + ": " + failure->message + '\n';
  if (runs == 0) return text;
  text += "Seed " + std::to_string(schedule.seed) + ", " + counted(schedule.faults.size(), "fault");
  if (faults_before_shrinking > schedule.faults.size()) {
    text += " (shrunk from " + std::to_string(faults_before_shrinking) + ')';
  }
  text += ":\n" + timeline.text();
  if (!saved_as.empty()) text += "To replay it, set AE_REPLAY=" + for_shell(saved_as) + '\n';
  if (!saving_error.empty()) text += "Saving failed: " + saving_error + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& out, const Report& report) { return out << report.text(); }

}  // namespace ae::sim
