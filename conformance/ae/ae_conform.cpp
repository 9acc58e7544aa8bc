// The command line of ae-conform.
#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "conformance/ae/assessment.hpp"
#include "conformance/ae/binary.hpp"
#include "conformance/report/judge_options.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/subjects/probe.hpp"
#include "resp/server/decimal_option.hpp"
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

  void count(const Findings& findings) {
    constexpr std::uint64_t interval = 500;
    if (++done_ % interval != 0 || !on_terminal_) return;
    fmt::print(stderr, "\r{} of {} scenarios, {} clauses broken", done_, total_,
               findings.failures.size());
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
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

ExitStatus check_subject(const std::string& subject, JudgeOptions& options,
                         const CheckOptions& more) {
  options.prepare(subject.empty() ? "" : inspect(subject).path);
  const std::filesystem::path& save_to = more.save_to;
  if (!save_to.empty()) std::filesystem::create_directories(save_to);
  std::vector<Candidate> candidates = candidates_named(subject);

  Plan plan = plan_for(options, more);
  if (plan.exhaustive) candidates.resize(1);  // shared among several, it would exhaust none
  const Report report = [&] {
    Progress progress{plan.scenarios / options.shards};
    plan.on_progress = [&](const Findings& findings) { progress.count(findings); };
    return assess(candidates, plan);
  }();

  for (const Row& row : report.rows) {
    if (row.outcome != Outcome::broken || save_to.empty()) continue;
    write_file(save_to / (row.id + ".ae"),
               fmt::format("# {}: {}\n{}", row.id, row.detail, row.reproducer));
  }
  return options.deliver(report);
}

ExitStatus replay(const std::filesystem::path& file, const std::string& subject, bool strict) {
  const Scenario scenario = sim::parse_text_file(file, parse_scenario);
  const std::vector<Candidate> candidates = candidates_named(subject);
  const Candidate& candidate = candidates.front();
  const Trace trace = candidate.subject->run(scenario, candidate.dialect);
  fmt::print("{}\n", text(trace));

  // As a campaign does, look past each violation for the next.
  ExitStatus status = ExitStatus::conforms;
  ClauseSet seen;
  Verdict verdict = check(trace, candidate.dialect);
  if (!verdict.violation && verdict.cut_short) {
    throw std::length_error("the scenario is too long to judge. Split it");
  }
  if (!verdict.violation) fmt::print("No clause is broken.\n");
  for (; verdict.violation; verdict = check(trace, candidate.dialect, seen)) {
    const Clause clause = verdict.violation->clause;
    fmt::print("{} ({}) is broken: {}.\n", clause.id(), name(clause.level()),
               verdict.violation->message);
    if (clause.level() == Level::must || strict) status = ExitStatus::does_not_conform;
    seen.insert(clause);
  }
  return status;
}

ExitStatus explain(const std::string& id) {
  const auto clause = Clause::find(absl::AsciiStrToUpper(id));
  if (!clause) {
    throw std::invalid_argument(
        fmt::format("there is no clause {}. Ids look like TIME-7; \"ae-conform check\" lists them",
                    sim::in_quotes(id)));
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

  std::string subject;
  const auto add_subject = [&](CLI::App& command) {
    command
        .add_option("SUBJECT", subject,
                    "An executable (a path, or a name on PATH) or a shared library that exports "
                    "the ae functions. Without one, the reference loop")
        ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  };

  CLI::App& checking = *app.add_subcommand("check", "Give a verdict for every clause");
  add_subject(checking);
  JudgeOptions options{checking, clause_ids()};
  CheckOptions more{checking};

  CLI::App& replaying = *app.add_subcommand("replay", "Run one scenario and show its trace");
  std::filesystem::path file;
  bool strict = false;
  replaying.add_option("FILE", file, "A scenario, such as check prints or saves")->required();
  add_subject(replaying);
  replaying.add_flag("--strict", strict, "A broken SHOULD fails the run too");

  std::string id;
  app.add_subcommand("explain", "Print one clause")
      ->add_option("ID", id, "Such as TIME-7")
      ->required();

  try {
    app.parse(argc, argv);
    if (checking.parsed()) return check_subject(subject, options, more);
    return replaying.parsed() ? replay(file, subject, strict) : explain(id);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::conforms : ExitStatus::could_not_judge;
  } catch (const CannotJudge& reason) {
    throw CannotJudge(fmt::format("cannot judge {}: {}.", subject, reason.what()));
  }
}

}  // namespace
}  // namespace ae::conformance

int main(int argc, char** argv) {
  return ae::conformance::judge_main("ae-conform", ae::conformance::run, argc, argv);
}
