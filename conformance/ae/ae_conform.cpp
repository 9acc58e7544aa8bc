// The command line of ae-conform.
#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>

#include "conformance/ae/assessment.hpp"
#include "conformance/ae/evidence.hpp"
#include "conformance/ae/inspection/backends.hpp"
#include "conformance/ae/reproduce/c_program.hpp"
#include "conformance/ae/scratch_space.hpp"
#include "conformance/report/judge_options.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/subjects/probe.hpp"
#include "resp/server/decimal_option.hpp"
#include "sim_poller/text/quoting.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

using namespace properties;

std::vector<std::string> clause_ids() {
  std::vector<std::string> ids;
  for (const Clause clause : all_clauses) ids.emplace_back(clause.id());
  return ids;
}

// A line on the terminal that is rewritten in place.
class Progress {
 public:
  explicit Progress(std::uint64_t total) : total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

  void count(std::size_t broken) {
    constexpr std::uint64_t interval = 500;
    if (!on_terminal_) return;
    const std::uint64_t done = ++done_;
    if (done % interval != 0) return;
    fmt::print(stderr, "\r{} of {} scenarios, {} clauses broken", done, total_, broken);
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::uint64_t total_;
  std::atomic<std::uint64_t> done_ = 0;
};

// What is to be judged.
struct SubjectOptions {
  void add_to(CLI::App& command) {
    auto* const named =
        command
            .add_option("SUBJECT", name,
                        "A project's folder, the loop's C or C++ source, a shared library, or an "
                        "executable (a path, or a name on PATH). Without one, the reference loop")
            ->check(
                [](const std::string& given) { return given.empty() ? "the name is empty" : ""; });
    std::vector<std::string> names;
    for (const Backend& backend : backends) names.emplace_back(backend.name);
    command.add_option("--backend", build.backend, "Which of the source's backends to build")
        ->transform(CLI::IsMember(names, CLI::ignore_case))
        ->needs(named);
    command.footer("What follows -- goes to the compiler: flags, and more sources or libraries.");
    command.add_option("--poller", poller, "The reference's poller")
        ->check(CLI::IsMember({"epoll", "sim", "kqueue", "evport", "poll", "select", "libae"}))
        ->excludes(named);
    command.add_option("--clock", clock, "The reference's clock")
        ->check(CLI::IsMember({"monotonic", "wall"}))
        ->excludes(named);
  }

  // Finds or builds the subject, if one is named.
  void prepare() {
    if (name.empty()) {
      if (!build.flags.empty()) throw std::invalid_argument("name a SUBJECT before the --");
      return;
    }
    scratch_space.emplace();
    for (const std::string& remark : target.emplace(name, build).remarks) {
      fmt::print(stderr, "{}\n", sim::without_controls(remark));
    }
  }

  // With no poller named, the reference takes `usual_poller`, or if that is empty each in turn.
  [[nodiscard]] Candidate candidate(const std::string& usual_poller) const {
    if (target) return candidate_for(*target);
    return the_reference(poller.empty() ? usual_poller : poller, clock);
  }

  std::string name;
  std::string poller;
  std::string clock;
  BuildOptions build;
  std::optional<ScratchSpace> scratch_space;
  std::optional<Target> target;
};

// The options of `check` that the other judge lacks.
struct CheckOptions {
  explicit CheckOptions(CLI::App& command) {
    auto* const count =
        command.add_option("--scenarios", scenarios, "How many to generate, over all shards")
            ->transform(decimal(1, 1'000'000'000'000))
            ->capture_default_str();
    command.add_option("--exhaustive", scope, "Instead, run every scenario within a scope")
        ->check(CLI::IsMember({"small", "full"}))
        ->type_name("SCOPE")
        ->excludes(count);
    command.add_flag("--fail-fast", fail_fast, "Stop at the first failure that fails the run");
    command.add_option("--save", save_to, "Write each shrunk failure here, to replay")
        ->type_name("FOLDER");
  }

  std::uint64_t scenarios = Plan{}.scenarios;
  std::string scope;
  bool fail_fast = false;
  std::filesystem::path save_to;
};

Plan plan_for(const JudgeOptions& options, const CheckOptions& more) {
  Plan plan{.seed = options.seed,
            .scenarios = more.scenarios,
            .shard = options.shard,
            .shards = options.shards};
  for (const std::string& id : options.clauses) plan.aims.push_back(Clause::find(id).value());
  if (more.fail_fast) {
    plan.stops_at = [&](Clause clause) { return options.would_fail(clause.id(), clause.level()); };
  }
  if (!more.scope.empty()) {
    plan.exhaustive = more.scope == "full" ? Scope::full : Scope::small;
    plan.scenarios = 0;
    for (const Family& family : families_in(*plan.exhaustive)) plan.scenarios += family.size();
  }
  return plan;
}

ExitStatus check_subject(const SubjectOptions& subject, JudgeOptions& options,
                         const CheckOptions& more) {
  options.prepare(subject.target ? subject.target->file : "");
  const std::filesystem::path& save_to = more.save_to;
  if (!save_to.empty()) {
    std::filesystem::create_directories(save_to);
    expect_writable(save_to / "CALL-1.ae");
  }

  Plan plan = plan_for(options, more);
  const Candidate candidate = subject.candidate(plan.exhaustive ? "epoll" : "");
  if (plan.exhaustive) plan.scenarios *= candidate.loops.size();
  Assessment assessment = [&] {
    Progress progress{plan.scenarios / options.shards};
    plan.on_progress = [&](std::size_t broken) { progress.count(broken); };
    return assess(candidate, plan);
  }();
  if (subject.target) add_evidence(assessment, *subject.target, candidate.loops.front().dialect);

  Report& report = assessment.report;
  const ExitStatus status = options.deliver(report);  // first, so that no mishap below can lose it
  for (const Row& row : report.rows) {
    if (row.outcome != Outcome::broken || save_to.empty()) continue;
    write_file(save_to / (row.id + ".ae"),
               fmt::format("# {}: {}\n{}", row.id, row.detail, row.reproducer));
  }
  return status;
}

ExitStatus replay(const std::filesystem::path& file, const SubjectOptions& subject, bool strict) {
  const Series series = sim::parse_text_file(file, parse_series);
  const Candidate candidate = subject.candidate("epoll");
  const Probed& loop = candidate.loops.front();

  // Of a series, the trace worth showing is the last, or the first that the loop does not survive.
  Trace trace;
  const auto death = [&] {
    return trace.empty() ? nullptr : std::get_if<Died>(&trace.back().event);
  };
  for (const Scenario& scenario : series) {
    for (std::size_t time = 0; time < scenario.times && death() == nullptr; ++time) {
      trace = loop.subject->run(scenario, loop.dialect);
    }
  }
  const bool is_cut_short = death() != nullptr && death()->fate == Fate::overflowed;
  fmt::print("{}\n", text(trace));

  const std::vector<Failure> failures = Campaign{*loop.subject, loop.dialect}.replay(series);
  if (failures.empty() && is_cut_short)
    throw std::length_error("the scenario is too long to judge. Split it");
  if (failures.empty()) fmt::print("No clause is broken.\n");
  ExitStatus status = ExitStatus::conforms;
  for (const auto& [witness, follows_from] : failures) {
    fmt::print("{} ({}) is broken{}: {}.\n", witness.clause.id(), name(witness.clause.level()),
               follows_from ? fmt::format(", which follows from {}", follows_from->id()) : "",
               witness.message);
    if (witness.clause.level() == Level::must || strict) status = ExitStatus::does_not_conform;
  }
  return status;
}

ExitStatus reproduce(const std::filesystem::path& file) {
  fmt::print("{}", as_c_program(sim::parse_text_file(file, parse_series)));
  return ExitStatus::conforms;
}

ExitStatus explain(const std::string& id) {
  const auto clause = Clause::find(absl::AsciiStrToUpper(id));
  if (!clause) {
    throw std::invalid_argument(fmt::format(
        "there is no clause {}. Ids look like TIME-7; SPEC.md has them all", sim::in_quotes(id)));
  }
  fmt::print("{}\n\n{}\n", clause->id(), clause->text());
  return ExitStatus::conforms;
}

ExitStatus run(int argc, char** argv) {
  CLI::App app{"Judges an ae event loop against SPEC.md, on a simulated kernel.", "ae-conform"};
  app.footer("Exit status: 0 conforms, 1 does not, 2 could not judge.");
  app.set_version_flag("--version",
                       fmt::format("ae-conform {}, specification {}", AE_VERSION, spec::version));
  app.require_subcommand(1);

  SubjectOptions subject;
  CLI::App& checking = *app.add_subcommand("check", "Give a verdict for every clause");
  subject.add_to(checking);
  JudgeOptions options{checking, clause_ids()};
  CheckOptions more{checking};

  CLI::App& replaying = *app.add_subcommand("replay", "Run one scenario and show its trace");
  std::filesystem::path file;
  bool strict = false;
  replaying.add_option("FILE", file, "A scenario, such as check prints or saves")->required();
  subject.add_to(replaying);
  replaying.add_flag("--strict", strict, "A broken SHOULD fails the run too");

  CLI::App& reproducing =
      *app.add_subcommand("reproduce", "Print a scenario as a C program that needs only ae.h");
  reproducing.add_option("FILE", file, "A scenario, such as check prints or saves")->required();

  std::string id;
  app.add_subcommand("explain", "Print one clause")
      ->add_option("ID", id, "Such as TIME-7")
      ->required();

  char** const dashes = std::find(argv, argv + argc, std::string_view{"--"});
  if (dashes != argv + argc) subject.build.flags.assign(dashes + 1, argv + argc);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
    subject.prepare();
    if (reproducing.parsed()) return reproduce(file);
    if (checking.parsed()) return check_subject(subject, options, more);
    return replaying.parsed() ? replay(file, subject, strict) : explain(id);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::conforms : ExitStatus::could_not_judge;
  } catch (const CannotJudge& reason) {
    throw CannotJudge(fmt::format("cannot judge {}: {}.",
                                  subject.name.empty() ? "the reference" : subject.name,
                                  reason.what()));
  }
}

}  // namespace
}  // namespace ae::conformance

int main(int argc, char** argv) {
  return ae::conformance::judge_main("ae-conform", ae::conformance::run, argc, argv);
}
