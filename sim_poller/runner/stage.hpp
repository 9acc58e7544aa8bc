#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sim_poller/kernel.hpp"
#include "sim_poller/runner/faults.hpp"
#include "sim_poller/runner/timeline.hpp"

namespace ae::sim {

enum class Diagnosis : std::uint8_t {
  check_failed,  // the test's own: a check, an invariant, or what a client expects
  exception,
  blocks_for_ever,
  busy_loop,
  descriptor_leaked,
  closed_while_registered,
  closed_twice,
  timers_piling_up,
  not_deterministic,
  misuse,  // of the runner
  died,    // of a spawned program, as is the next
  endless_loop,
};

std::string_view name_of(Diagnosis diagnosis);

struct Failure {
  Diagnosis diagnosis;
  std::string message;

  bool operator==(const Failure&) const = default;
};

// What a run may do, and where its diagnoses draw their lines.
struct Rules {
  Fault faults = Fault::all;
  Duration patience = std::chrono::minutes{1};   // for a client to get on, or a program to drain
  Duration time_limit = std::chrono::hours{24};  // for the clients to finish
  std::uint64_t spin_limit = 10'000;             // iterations with no sleep and no I/O
  std::size_t spare_timers = 2;  // that a drained program may have beyond those it started with
  Duration compute_limit = std::chrono::seconds{2};  // real, between a spawned program's calls
};

enum class Recording : std::uint8_t { off, on, aloud };  // aloud also prints to standard error

// Unwinds a test whose run has failed, or a callback that would never return. It is not a
// std::exception, so that programs do not catch it.
struct Abandoned {};

struct Connection;

// What the processes and the clients of one run share.
class Stage {
 public:
  Stage(Injector injector, const Rules& chosen, Recording recording);

  [[nodiscard]] Instant now() const { return kernel.monotonic_time(); }

  // `name` as one lower-case word that no other actor has.
  Actor new_actor(std::string_view name);

  // An opportunity for a fault. If the fault strikes, its amount, which is no more than `most`.
  std::optional<std::uint64_t> chance(Fault fault, Actor& actor, std::uint64_t most = no_limit) {
    return injector_.may_inject(fault) ? inject(fault, actor, most) : std::nullopt;
  }
  void stop_faults();
  [[nodiscard]] bool is_calm() const { return calm_; }
  [[nodiscard]] const Schedule& schedule() const { return injector_.injected(); }

  // Most runs are not recorded, and never make the text.
  void note(const Actor& actor, const auto& make_text, std::string_view bytes = {}) {
    if (recording_ != Recording::off) record(actor, make_text(), Event::Kind::action, bytes);
  }
  void note_timer(const Actor& actor) {
    if (is_recording()) record(actor, "wakes for a timer", Event::Kind::timer);
  }
  [[nodiscard]] bool is_recording() const { return recording_ != Recording::off; }
  [[nodiscard]] bool is_aloud() const { return recording_ == Recording::aloud; }
  Timeline& timeline() { return timeline_; }

  // Keeps the first failure. It does not throw, because destructors make system calls too.
  void fail(const Actor& actor, Diagnosis diagnosis, std::string_view message);
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

  const Rules rules;
  Actor test{"test"};
  Kernel kernel;
  std::map<std::uint16_t, std::shared_ptr<Connection>> unaccepted;  // by the connecting port
  std::uint64_t progress = 0;  // counts the calls that moved bytes, or opened or closed something
  std::uint64_t disruptions = 0;   // counts what may fairly cost any client its connection
  std::size_t processes_down = 0;  // and due to restart
  bool in_dead_process = false;    // its code is still running, and nothing that it says counts

 private:
  static constexpr std::uint64_t no_limit = std::numeric_limits<std::uint64_t>::max();

  std::optional<std::uint64_t> inject(Fault fault, Actor& actor, std::uint64_t most);
  void record(const Actor& actor, std::string text, Event::Kind kind, std::string_view bytes = {});

  Injector injector_;
  Recording recording_;
  Instant start_ = now();
  Timeline timeline_;
  std::optional<Failure> failure_;
  std::map<std::string, int> names_{{test.name, 1}};
  bool calm_ = false;
};

// Lower-case letters, digits, '_' and '-': fit for a saved failure and for its file's name.
std::string word_for(std::string_view name);

// What the exception being handled says.
std::string current_exception_text();

}  // namespace ae::sim
