// ae-server: options, signals and the real environment.
#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/chrono.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <random>
#include <stdexcept>

#include "real_pollers/descriptor_limit.hpp"
#include "real_pollers/real_environment.hpp"
#include "resp/server/data_folder.hpp"
#include "resp/server/decimal_option.hpp"
#include "resp/server/server.hpp"

namespace ae::resp {
namespace {

void log_line(std::string_view line) {
  const std::string text = fmt::format("{:%FT%TZ} {}\n", fmt::gmtime(std::time(nullptr)), line);
  static_cast<void>(real_system.write(STDOUT_FILENO, text));  // a lost log must not stop the server
}

// ---- Options ------------------------------------------------------------------------------------

struct Arguments {
  ServerOptions server{.log = log_line, .owns_process = true};
  std::string poller = DefaultPoller::name;
  std::string bind = "127.0.0.1";
  bool append_only = false;
  std::string folder = ".";
  std::string file_name = "appendonly.aof";
  std::size_t memory_of_clients = 0;  // zero if it was not given
};

std::string check_loopback(const std::string& text) {
  in_addr address{};
  const bool is_loopback = inet_pton(AF_INET, text.c_str(), &address) == 1 &&
                           ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return is_loopback ? "" : "there are no passwords, so it must be a loopback address: 127.x.x.x";
}

void declare(CLI::App& app, Arguments& arguments) {
  ServerOptions& server = arguments.server;
  const auto add_size = [&](const char* name, std::size_t& bytes, std::size_t most,
                            const char* help) {
    return app.add_option(name, bytes, help)
        ->transform(CLI::AsSizeValue{/*kb_is_1000=*/false}.description(""))
        ->transform(decimal(1, most, Unit::may_follow))
        ->check(CLI::Range(std::size_t{1024}, most).description(""))
        ->type_name("SIZE")
        ->default_str(fmt::format("{}mb", bytes >> 20U));
  };
  const auto only = [](const char* value, const char* reason) {
    return [=](const std::string& given) { return given == value ? "" : std::string{reason}; };
  };
  const auto names = poller_names<RealSystem>();
  constexpr std::size_t terabyte = std::size_t{1} << 40U;
  constexpr int billion = 1'000'000'000;

  app.option_defaults()->always_capture_default()->take_last();
  app.set_version_flag("--version", "ae-server " AE_VERSION);
  app.add_option("--port", server.endpoint.port, "The TCP port; 0 takes any free one")
      ->transform(decimal(0, 65'535));
  app.add_option("--bind", arguments.bind, "A loopback address")->check(check_loopback);
  app.add_option("--poller", arguments.poller, "How the loop waits")
      ->check(CLI::IsMember(std::vector<std::string>{names.begin(), names.end()}));
  app.add_option("--maxclients", server.max_clients, "Further clients are refused")
      ->transform(decimal(1, billion));
  app.add_option_function<int>(
         "--timeout", [&](int seconds) { server.idle_timeout = std::chrono::seconds{seconds}; },
         "Close a client that is idle for this many seconds; by default, never")
      ->transform(decimal(0, billion));
  add_size("--proto-max-bulk-len", server.limits.input.bulk_bytes, largest_string,
           "The longest key or value");
  add_size("--client-query-buffer-limit", server.limits.input.request_bytes, terabyte,
           "The most that a client's waiting requests may take");
  add_size("--client-output-buffer-limit", server.limits.output_bytes, terabyte,
           "The most that a client's unread replies may take");
  add_size("--maxmemory-clients", arguments.memory_of_clients, terabyte,
           "The most that all clients may take; by default 2gb, or the sum of those two")
      ->default_str("");
  app.add_option("--appendonly", arguments.append_only, "Sync each write to a file before replying")
      ->transform(CLI::IsMember({"yes", "no"}, CLI::ignore_case).description(""))
      ->type_name("yes|no")
      ->default_str("no");
  app.add_option("--dir", arguments.folder, "That file's folder")->check(CLI::ExistingDirectory);
  app.add_option("--appendfilename", arguments.file_name, "That file's name");
  app.add_option("--auto-aof-rewrite-percentage", server.compaction.percentage,
                 "Compact it when it is this much larger than the data needs; 0 for never")
      ->transform(decimal(0, billion));
  add_size("--auto-aof-rewrite-min-size", server.compaction.min_bytes, terabyte,
           "But not while it is smaller than this");
  app.add_option("--appendfsync", "Only `always`, for scripts that start Redis")
      ->check(only("always", "every write is synced, so leave it out or say `always`"));
  app.add_option("--save", "Only \"\", for scripts that start Redis")
      ->check(only("", "there are no snapshots. Use --appendonly yes"));
}

// Raises the limit on descriptors if it can, and returns how many clients then fit.
std::size_t make_room_for(std::size_t clients) {
  constexpr int others = 16;
  const int allowed = raise_descriptor_limit(static_cast<int>(clients) + others);
  const auto fitting = static_cast<std::size_t>(std::max(allowed - others, 1));
  if (fitting < clients) {
    log_line(fmt::format("Lowered --maxclients to {}. For more, raise `ulimit -n`", fitting));
  }
  return fitting;
}

ServerOptions options_from(const Arguments& arguments) {
  ServerOptions options = arguments.server;
  options.endpoint.address = ntohl(inet_addr(arguments.bind.c_str()));
  options.max_clients = make_room_for(options.max_clients);
  std::random_device entropy;
  options.hash_seed = std::uniform_int_distribution<std::uint64_t>{}(entropy);
  ClientLimits& limits = options.limits;
  limits.total_bytes =
      arguments.memory_of_clients > 0
          ? arguments.memory_of_clients
          : std::max(limits.total_bytes, limits.input.request_bytes + limits.output_bytes);
  limits.crowded_above = std::min(limits.crowded_above, limits.total_bytes / 2);
  const auto file = std::filesystem::path{arguments.folder} / arguments.file_name;
  report_unloaded_data(arguments.folder, file, arguments.append_only, log_line);
  if (arguments.append_only) options.append_only_file = file;
  return options;
}

// ---- Running ------------------------------------------------------------------------------------

// Otherwise a file or a socket would get that number, and the log would be written into it.
void occupy_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) posix::status(open("/dev/null", O_RDWR)).or_throw("/dev/null");
  }
}

constexpr std::array stop_signals{SIGTERM, SIGINT};

// A replay may be long, and is safe to abandon at any point: no client has been answered.
void exit_on_signals() {
  for (const int number : stop_signals) std::signal(number, [](int) { std::_Exit(0); });
}

// Through a pipe, so that a signal just before the poll is not slept through.
void stop_on_signals(Environment& environment) {
  static const FdPair pipe = environment.pipe().or_throw("pipe");
  for (const int number : stop_signals) {
    std::signal(number, [](int) {
      const int saved = errno;
      static_cast<void>(RealSystem::write(pipe.second, "!"));
      errno = saved;
    });
  }
  Environment::Loop& loop = environment.loop();
  loop.watch(pipe.first, Mask::readable, [&loop](int, Mask) { loop.stop(); }).or_throw("watch");
}

void serve(Environment& environment, const Arguments& arguments) {
  // These two become errors of the call that failed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Server server{environment, options_from(arguments)};
  stop_on_signals(environment);
  log_line(fmt::format("Ready to accept connections on {}:{}, with {}", arguments.bind,
                       server.port(), environment.poller_name()));
  environment.loop().run().or_throw("polling");
  server.finish();
  log_line("Stopped");
}

// Says why the server cannot go on. Called for any exception, even one that meets a `noexcept`.
[[noreturn]] void give_up() {
  try {
    if (const auto cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::bad_alloc&) {
    std::fputs("ae-server: out of memory. Allow it more, and start it again\n", stderr);
    std::_Exit(1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ae-server: %s\n", error.what());
    std::_Exit(1);
  }
  std::abort();
}

}  // namespace
}  // namespace ae::resp

int main(int argc, char** argv) {
  std::set_terminate(ae::resp::give_up);
  ae::resp::occupy_standard_descriptors();
  ae::resp::exit_on_signals();
  CLI::App app{"A RESP server for strings, on the reference event loop. See docs/server.md.",
               "ae-server"};
  ae::resp::Arguments arguments;
  ae::resp::declare(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  ae::with_poller<ae::RealSystem>(arguments.poller, [&]<class P>() {
    ae::RealEnvironment<P> environment;
    ae::resp::serve(environment, arguments);
  });
  return 0;
}
