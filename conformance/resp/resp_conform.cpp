// The command line of resp-conform.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "conformance/judge_options.hpp"
#include "conformance/resp/trial.hpp"
#include "properties/text_file.hpp"

namespace ae::conformance {
namespace {

std::vector<Case> cases_in(const std::filesystem::path& file) {
  try {
    return parse_cases(properties::read_text_file(file));
  } catch (const properties::FormatError& mistake) {
    throw properties::FormatError(fmt::format("{}: {}", file.string(), mistake.what()));
  }
}

void refuse_to_overwrite(const std::filesystem::path& cases, const CLI::App& app) {
  for (const char* report : {"--json", "--junit"}) {
    std::error_code missing;
    if (equivalent(cases, app[report]->as<std::string>(), missing)) {
      throw std::invalid_argument(
          fmt::format("{} would overwrite the cases. Give the report a file of its own", report));
    }
  }
}

Report judge(std::uint16_t port, const TrialPlan& plan) {
  try {
    ServerUnderTest server{port, plan.patience};
    return try_server(server, plan);
  } catch (const Unresponsive& reason) {
    throw std::runtime_error(
        fmt::format("cannot judge 127.0.0.1:{}: {}. Start an empty RESP server on that port, which "
                    "takes writes and several connections, and asks for no password",
                    port, reason.what()));
  }
}

ExitStatus run(int argc, char** argv) {
  CLI::App app{
      "Judges a RESP server on this machine. It empties the server between cases, so it refuses "
      "one that holds data.",
      "resp-conform"};
  app.footer("Exit status: 0 conforms, 1 does not, 2 could not judge.");
  app.set_version_flag("--version", "resp-conform " AE_VERSION);

  std::uint16_t port = 0;
  TrialPlan plan;
  auto milliseconds = plan.patience.count();
  std::filesystem::path own_cases;
  app.add_option("--port", port, "The server's port on 127.0.0.1")
      ->check(CLI::Range(1, 65'535).description(""))
      ->required();
  auto* const streams =
      app.add_option("--streams", plan.streams, "How many to generate, over all shards")
          ->check(CLI::Range(1, 1'000'000'000).description(""))
          ->capture_default_str();
  auto* const replay =
      app.add_option("--cases", own_cases, "Run only these cases, such as a report prints")
          ->type_name("FILE")
          ->excludes(streams);
  app.add_option("--timeout", milliseconds, "The silence, in milliseconds, that counts as a stall")
      ->check(CLI::Range(100, 600'000).description(""))
      ->capture_default_str();
  JudgeOptions options{app, resp_clause_ids()};
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::conforms : ExitStatus::could_not_judge;
  }

  refuse_to_overwrite(own_cases, app);
  options.prepare();
  const bool replays = replay->count() > 0;
  plan.cases = replays ? cases_in(own_cases) : recorded_cases();
  if (replays) plan.streams = 0;
  plan.seed = options.seed;
  plan.shard = options.shard;
  plan.shards = options.shards;
  plan.patience = Patience{milliseconds};

  Report report = judge(port, plan);
  if (replays && options.clauses.empty()) {
    std::erase_if(report.rows, [](const Row& row) { return row.outcome == Outcome::not_reached; });
    report.partial = true;
  }
  return options.deliver(report);
}

}  // namespace
}  // namespace ae::conformance

int main(int argc, char** argv) {
  try {
    return static_cast<int>(ae::conformance::run(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "resp-conform: %s\n", error.what());
    return static_cast<int>(ae::conformance::ExitStatus::could_not_judge);
  }
}
