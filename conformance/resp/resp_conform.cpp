// The command line of resp-conform.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <random>

#include "conformance/report/judge_options.hpp"
#include "conformance/resp/cases/case_file.hpp"
#include "conformance/resp/contact/simulated.hpp"
#include "conformance/resp/contact/sockets.hpp"
#include "conformance/resp/judge.hpp"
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

// The first line, with any spaces around it: a password may have those.
std::string password_in(std::string_view text) {
  const std::string_view password = sim::whole_lines_of(text).front();
  if (password.empty()) throw sim::FormatError("its first line holds no password");
  return std::string{password};
}

std::vector<std::string> clause_ids() {
  std::vector<std::string> ids;
  for (const RespClause& clause : resp_clauses) ids.emplace_back(clause.id);
  return ids;
}

struct Arguments {
  Endpoint endpoint;
  std::vector<std::string> command;
  RespPlan plan;
  Patience::rep timeout = plan.timeout.count();
  std::filesystem::path password_file;
  std::filesystem::path cases_file;
};

void add_options(CLI::App& app, Arguments& given) {
  const auto is_not_empty = [](const std::string& value) -> std::string {
    return value.empty() ? "it is empty" : "";
  };
  auto* const port = app.add_option("--port", given.endpoint.port, "The server's port on 127.0.0.1")
                         ->transform(decimal(1, 65'535));
  app.add_option("--socket", given.endpoint.socket, "Or its Unix socket")
      ->type_name("PATH")
      ->check(is_not_empty)
      ->excludes(port);
  app.add_option("--start", given.endpoint.start,
                 "Run the server with this shell command, and again whenever it dies")
      ->type_name("COMMAND")
      ->check(is_not_empty);
  app.add_option("COMMAND", given.command,
                 "After --: run this server on the simulated kernel, and judge it there")
      ->excludes("--socket")
      ->excludes("--start");
  app.add_option("--password-file", given.password_file,
                 "Its first line is the password, as RESP_CONFORM_PASSWORD may be")
      ->type_name("FILE")
      ->check(is_not_empty);
  app.add_option("--user", given.plan.access.user, "Whose password that is")->type_name("NAME");
  app.add_flag("--disposable", given.plan.disposable, "Its data may be erased, so send every case");
  app.add_flag("--wire-only", given.plan.wire_only, "Judge the protocol alone, as for a proxy");
  auto* const streams =
      app.add_option("--streams", given.plan.streams, "How many to generate, over all shards")
          ->transform(decimal(1, 1'000'000'000))
          ->capture_default_str();
  app.add_option("--cases", given.cases_file, "Run only these cases, such as a report prints")
      ->type_name("FILE")
      ->check(is_not_empty)
      ->excludes(streams);
  app.add_option("--timeout", given.timeout, "The silence, in milliseconds, that counts as a stall")
      ->transform(decimal(100, 600'000))
      ->capture_default_str();
}

RespPlan plan_from(const Arguments& given, const JudgeOptions& options) {
  RespPlan plan = given.plan;
  if (!given.cases_file.empty())
    plan.own_cases = sim::parse_text_file(given.cases_file, parse_cases);
  if (!given.password_file.empty()) {
    plan.access.password = sim::parse_text_file(given.password_file, password_in);
  } else if (const char* password = std::getenv("RESP_CONFORM_PASSWORD")) {
    plan.access.password = password;
  }
  if (!plan.access.user.empty() && plan.access.password.empty()) {
    throw std::invalid_argument("--user needs --password-file, or RESP_CONFORM_PASSWORD");
  }
  // Nothing else can reach a simulated server, and it can reach no data.
  if (given.command.empty()) plan.access.first_mark = std::random_device{}();
  plan.disposable |= !given.command.empty();
  plan.seed = options.seed;
  plan.shard = options.shard;
  plan.shards = options.shards;
  plan.timeout = Patience{given.timeout};
  for (std::size_t i = 0; i < resp_clauses.size(); ++i) {
    if (options.is_reported(resp_clauses[i].id)) plan.wanted.insert(static_cast<Rule>(i));
    if (options.is_known(resp_clauses[i].id)) plan.known.insert(static_cast<Rule>(i));
  }
  plan.is_interrupted = [] { return signalled != 0; };
  return plan;
}

ExitStatus run(int argc, char** argv) {
  CLI::App app{
      "Judges a RESP server on this machine. It removes only keys that it wrote, and refuses a "
      "server that holds data.",
      "resp-conform"};
  app.footer("Exit status: 0 conforms, 1 does not, 2 could not judge.");
  app.set_version_flag("--version", "resp-conform " AE_VERSION);
  Arguments given;
  add_options(app, given);
  JudgeOptions options{app, clause_ids()};
  try {
    app.parse(argc, argv);
    if (given.endpoint.port == 0 && given.endpoint.socket.empty() && given.command.empty()) {
      throw CLI::RequiredError("--port or --socket, or a command after --,");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::conforms : ExitStatus::could_not_judge;
  }

  for (const auto& input : {given.cases_file, given.password_file}) options.prepare(input);
  const RespPlan plan = plan_from(given, options);
  catch_interruptions();
  const auto transport = given.command.empty()
                             ? over_sockets(given.endpoint, plan.timeout)
                             : simulated(given.command, given.endpoint.port, plan.seed);
  Report report = judge_server(*transport, plan);
  if (plan.own_cases && options.clauses.empty()) {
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
