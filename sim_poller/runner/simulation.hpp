#pragma once

#include <concepts>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ae/environment.hpp"
#include "sim_poller/runner/client.hpp"
#include "sim_poller/runner/process.hpp"
#include "sim_poller/runner/stage.hpp"
#include "sim_poller/spawn/executable.hpp"

namespace ae::sim {

class Simulation;

// Starts programs, scripts clients and calls `run`. It is called once for each run, and must keep
// nothing from one to the next.
using Test = std::function<void(Simulation&)>;

// How one run went.
struct Outcome {
  std::optional<Failure> failure;
  Schedule schedule;  // the faults that struck
  Timeline timeline;  // if it was recorded
};

// One run: processes and clients on one kernel, taking turns on one thread in simulated time.
class Simulation {
 public:
  // explore.hpp has the usual ways to call this.
  static Outcome once(const Test& test, Injector faults, const Rules& rules = {},
                      Recording recording = Recording::off);

  // ---- Setting up, before running or between runs -----------------------------------------------

  // Constructs Program(environment, arguments...) now, and again after each crash. The arguments
  // are copied: pass std::ref(x) for a reference.
  template <class Program, class... Arguments>
  Process& start(const ProcessOptions& options, Arguments... arguments) {
    constexpr bool fits = std::constructible_from<Program, Environment&, const Arguments&...>;
    static_assert(
        fits,
        "start<Program>(name, arguments...) calls Program(environment, arguments...) with "
        "const copies of the arguments. For a reference parameter, pass std::ref(x)");
    return start_with(options, [=](Environment& environment) -> std::shared_ptr<Program> {
      // Or the message would be followed by pages about make_shared.
      if constexpr (fits) return std::make_shared<Program>(environment, arguments...);
      return nullptr;
    });
  }

  // The name's type is deduced, so that no braced options can be taken for a string.
  template <class Program, std::convertible_to<std::string> Name, class... Arguments>
  Process& start(Name name, Arguments... arguments) {
    return start<Program>(ProcessOptions{.name = std::move(name)}, std::move(arguments)...);
  }

  // `make` returns a std::unique_ptr or std::shared_ptr to the program.
  template <std::invocable<Environment&> Make>
  Process& start_with(const ProcessOptions& options, Make make) {
    return launch(options, [make](Environment& environment) -> std::any {
      return std::shared_ptr{make(environment)};
    });
  }

  // Starts an unmodified program, as in spawn("redis", {"redis-server", "--port", "7000"}), and
  // lets it run until it first waits for a descriptor. It needs Linux on x86-64.
  Executable& spawn(std::string name, std::vector<std::string> command, SpawnOptions options = {});

  Client& client(std::string_view name = "client");

  // A scripted peer that listens, for a program to connect to. Each connection becomes a Client,
  // which is given to `script`, and which the run does not wait for. With no script, nothing is
  // ever accepted: once `backlog` + 1 connections wait, further connects go unanswered.
  void listen(std::string_view name, std::uint16_t port, Client::Action script, int backlog = 511);

  // Checked whenever anything has run.
  void always(std::string claim, std::function<bool()> holds);

  // ---- Running. Once the run has failed, these leave the test by throwing -----------------------

  // The whole run, or its end: every test calls it once. It lets the clients finish, stops the
  // faults, closes the clients, requires the programs to drain, and destroys them.
  void run();

  void run_clients();  // until every script has finished
  void run_for(Delay duration);
  void stop_faults() { stage_.stop_faults(); }

  // ---- At any time ------------------------------------------------------------------------------

  // Fails the run unless `condition` holds, and returns it. It does not throw.
  bool check(bool condition, std::string_view claim);
  void note(std::string_view text);  // a line of the timeline

  Random& random() { return random_; }  // for the test's choices, which faults do not disturb
  [[nodiscard]] std::uint64_t seed() const { return stage_.schedule().seed; }
  [[nodiscard]] Duration elapsed() const { return stage_.now() - start_; }
  Kernel& kernel() { return stage_.kernel; }  // for its disk and its wall clock

 private:
  friend class Session;

  struct Invariant {
    std::string claim;
    std::function<bool()> holds;
  };

  struct ScriptedListener {
    std::string name;
    int fd;
    Client::Action script;
  };

  Simulation(Injector faults, const Rules& rules, Recording recording);

  Process& launch(const ProcessOptions& options, std::function<std::any(Environment&)> factory);
  Process& launch(std::unique_ptr<Process> process);
  void wait_until_started(Process& process);
  void answer_connections();
  [[nodiscard]] std::optional<Failure> failure() const;
  [[noreturn]] void refuse(std::string_view misuse);
  void run_phase(const auto& phase);
  void await_clients();
  void drain();
  bool take_turns();
  bool give_clients_turns();
  void sleep_until(Instant limit);
  void check_invariants();
  void fail_as_blocked(const std::string& how_long);
  void destroy_programs();

  Stage stage_;
  Random random_;
  Instant start_ = stage_.now();
  Audience audience_{stage_};
  std::deque<Client> clients_;
  std::vector<ScriptedListener> listeners_;
  std::vector<Kernel::EpollEvent> client_events_;
  std::vector<Client*> clients_in_turn_;
  std::vector<Invariant> invariants_;
  bool running_ = false;
  bool ended_ = false;
  std::vector<std::unique_ptr<Process>> processes_;
};

}  // namespace ae::sim
