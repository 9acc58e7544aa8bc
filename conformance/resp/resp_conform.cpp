// The command line of resp-conform.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "conformance/report/judge_options.hpp"
#include "conformance/resp/trial.hpp"
#include "resp/server/decimal_option.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

volatile std::sig_atomic_t signalled = 0;

// The first signal lets the case in hand end, and its keys be removed. A second is not caught.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

Report judge(std::uint16_t port, const TrialPlan& plan) {
  try {
    ServerUnderTest server{port, plan.patience, plan.disposable};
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
      "Judges a RESP server on this machine. It removes only keys that it wrote, and refuses a "
      "server that holds data.",
      "resp-conform"};
  app.footer("Exit status: 0 conforms, 1 does not, 2 could not judge.");
  app.set_version_flag("--version", "resp-conform " AE_VERSION);

  std::uint16_t port = 0;
  TrialPlan plan;
  auto milliseconds = plan.patience.count();
  std::filesystem::path own_cases;
  app.add_option("--port", port, "The server's port on 127.0.0.1")
      ->transform(decimal(1, 65'535))
      ->required();
  auto* const streams =
      app.add_option("--streams", plan.streams, "How many to generate, over all shards")
          ->transform(decimal(1, 1'000'000'000))
          ->capture_default_str();
  auto* const replay =
      app.add_option("--cases", own_cases, "Run only these cases, such as a report prints")
          ->type_name("FILE")
          ->excludes(streams);
  app.add_option("--timeout", milliseconds, "The silence, in milliseconds, that counts as a stall")
      ->transform(decimal(100, 600'000))
      ->capture_default_str();
  app.add_flag("--disposable", plan.disposable, "Its data may be erased, so send every case");
  JudgeOptions options{app, resp_clause_ids()};
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::conforms : ExitStatus::could_not_judge;
  }

  options.prepare(own_cases);
  const bool replays = replay->count() > 0;
  plan.cases = replays ? sim::parse_text_file(own_cases, parse_cases) : built_in_cases();
  if (replays) plan.streams = 0;
  plan.seed = options.seed;
  plan.shard = options.shard;
  plan.shards = options.shards;
  plan.patience = Patience{milliseconds};

  catch_interruptions();
  plan.interrupted = [] { return signalled != 0; };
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
  return ae::conformance::judge_main("resp-conform", ae::conformance::run, argc, argv);
}
