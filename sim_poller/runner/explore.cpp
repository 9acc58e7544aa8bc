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
#include "sim_poller/runner/trail.hpp"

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

void say(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

Failure not_deterministic(const std::string& difference) {
  return {Diagnosis::not_deterministic,
          "the same seed ran differently twice. Look for a real clock, a random device, a static "
          "variable, or an order that depends on addresses. " +
              difference};
}

// Makes the runs of one test.
class Runner {
 public:
  Runner(std::string_view test_name, const Test& test, const Rules& rules)
      : name(word_for(test_name)), test_(test), rules_(rules) {}

  // Nothing can be printed once a program has aborted, so the way to replay it is given beforehand.
  void leave_trail(const std::string& path) {
    if (trail_.emplace(path).is_open()) {
      say(name + ": should it die or hang, its seed is left for AE_REPLAY=" + for_shell(path));
    } else {
      say(name + ": cannot write " + path + ", so should it die or hang, use AE_VERBOSE=1");
    }
  }

  Outcome run(const Injector& faults, Recording recording = Recording::off) {
    if (verbose_) recording = Recording::aloud;
    if (recording == Recording::aloud) say("Seed " + std::to_string(faults.injected().seed) + ':');
    return Simulation::once(test_, faults, rules_, recording);
  }

  Outcome run(const SavedFailure& plan, Recording recording) {
    if (trail_) trail_->mark(plan);
    return run(plan.draws_faults
                   ? Injector::from_seed(plan.schedule.seed, rules_.faults & plan.drawn_kinds)
                   : Injector::from_schedule(plan.schedule),
               recording);
  }

  Outcome recorded(const Schedule& schedule) { return run({name, schedule}, Recording::on); }

  // Runs `first` again, and makes it a failure if anything differs.
  Outcome confirmed(Outcome first) {
    const Outcome second = recorded(first.schedule);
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

  Report shrunk(Report report) {
    if (!report.failure || report.failure->diagnosis == Diagnosis::not_deterministic) return report;
    const Failure found = *report.failure;
    const Schedule smallest = shrink(report.schedule, [&](const Schedule& candidate) {
      Outcome outcome = run({name, candidate}, Recording::off);
      const bool same = outcome.failure && outcome.failure->diagnosis == found.diagnosis;
      return same ? std::optional{std::move(outcome.schedule)} : std::nullopt;
    });
    static_cast<Outcome&>(report) = confirmed(recorded(smallest));
    if (!report.failure) {
      report.failure = not_deterministic("Only once did it find: " + found.message);
    }
    return report;
  }

  [[nodiscard]] Report report_of(Outcome outcome, std::uint64_t runs) const {
    const std::size_t faults = outcome.schedule.faults.size();
    return {std::move(outcome), name, runs, faults};
  }

  const std::string name;

 private:
  const Test& test_;
  const Rules& rules_;
  bool verbose_ = variable("AE_VERBOSE").value_or("0") != "0";
  std::optional<Trail> trail_;
};

void write_file(const std::filesystem::path& path, const std::string& contents) {
  std::ofstream file{path, std::ios::binary};
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path.string());
}

// The path of a test's files, less their endings. It is absolute if it can be, since the user may
// replay from elsewhere.
std::string stem_of(const std::filesystem::path& folder, const std::string& name) {
  std::error_code ignored;
  return (std::filesystem::current_path(ignored) / folder / name).lexically_normal();
}

void save(Report& report, const std::string& stem) {
  try {
    const std::string_view diagnosis = name_of(report.failure->diagnosis);
    write_file(stem + ".failure", to_text({report.name, report.schedule}, diagnosis));
    report.saved_as = stem + ".failure";
    write_file(stem + ".trace.json", report.timeline.trace_json());
  } catch (const std::runtime_error& error) {
    report.saving_error = error.what();
  }
}

std::optional<Report> replay_if_asked(Runner& runner) {
  const auto path = variable("AE_REPLAY");
  if (!path) return std::nullopt;
  const SavedFailure saved = parse_text_file(*path, parse_saved_failure);
  if (saved.test != runner.name) {
    say("AE_REPLAY is for " + saved.test + ", so " + runner.name + " runs as usual");
    return std::nullopt;
  }
  Outcome outcome = runner.run(saved, Recording::aloud);
  if (!outcome.failure) outcome = runner.confirmed(std::move(outcome));
  if (const auto struck = outcome.schedule.faults.size(); struck < saved.schedule.faults.size()) {
    say("Only " + std::to_string(struck) + " of the " +
        std::to_string(saved.schedule.faults.size()) +
        " saved faults struck: the program has changed");
  }
  return runner.report_of(std::move(outcome), 1);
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
  Runner runner{name, test, rules};
  std::uint64_t seeds = 0;
  try {
    if (auto replayed = replay_if_asked(runner)) return std::move(*replayed);
    seeds = seeds_to_run(search);
  } catch (const std::runtime_error& error) {  // a file or a variable that cannot be read
    return runner.report_of({Failure{Diagnosis::misuse, error.what()}, {}, {}}, 0);
  }
  const std::string stem = search.folder ? stem_of(*search.folder, runner.name) : "";
  if (search.folder) runner.leave_trail(stem + ".running");
  for (std::uint64_t run = 1; run <= seeds; ++run) {
    const SavedFailure plan{runner.name, {search.first_seed + run - 1}, /*draws_faults=*/true};
    Outcome outcome = is_run_twice(run) ? runner.confirmed(runner.run(plan, Recording::on))
                                        : runner.run(plan, Recording::off);
    if (!outcome.failure) continue;
    Report report = runner.shrunk(runner.report_of(std::move(outcome), run));
    if (search.folder) save(report, stem);
    return report;
  }
  return runner.report_of({}, seeds);
}

Report explore_bytes(std::string_view name, const Test& test, std::string_view bytes,
                     const Rules& rules) {
  Runner runner{name, test, rules};
  return runner.shrunk(runner.report_of(runner.run(Injector::from_bytes(bytes, rules.faults)), 1));
}

Report replay(std::string_view name, const Test& test, const Schedule& schedule,
              const Rules& rules) {
  Runner runner{name, test, rules};
  return runner.report_of(runner.recorded(schedule), 1);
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
