#pragma once

#include <sys/types.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "conformance/ae/agent/crash.hpp"
#include "conformance/ae/agent/entry_points.hpp"
#include "properties/scenario/scenario.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"
#include "properties/subjects/subject.hpp"

// What passes between ae-conform and its agent inside a subject.
//
// The agent takes the place of the subject's `main`. It forks a worker, which runs scenarios until
// it dies, retires or is told to quit, and then forks another. Traces are written to shared
// memory, so they survive a crash. A worker is given several scenarios at once, since waking a
// process can cost more than a scenario does.
//
// The subject can write to that memory and to the socket, so the judge takes nothing from either
// that does not bear its seal or its token.
namespace ae::conformance::channel {

inline constexpr int memory_fd = 3;
inline constexpr int socket_fd = 4;
inline constexpr int agent_fd = 5;  // preloaded by number, since LD_PRELOAD cannot quote a path

// Set when the subject is a library, which the agent then loads into an empty program.
inline constexpr const char* library_variable = "AE_CONFORM_LIBRARY";

// Set to a file that takes what the subject prints during scenarios, which is otherwise dropped.
inline constexpr const char* errors_variable = "AE_CONFORM_ERRORS";

// The agent maps this for reading only, and the judge never reads it.
struct Request {
  struct Scenario {
    std::uint64_t seed;
    std::size_t first_step;
    std::size_t step_count;
  };

  EntryPoints entry_points;
  bool wants_stacks;                    // of crashes
  std::optional<std::size_t> abort_at;  // an index in the trace, to learn the stack there
  properties::Dialect dialect;
  std::size_t scenario_count;
  std::array<Scenario, properties::Subject::most_at_once> scenarios;
  std::array<properties::Step, properties::most_steps> steps;
};

struct SealedRecord {
  properties::Record record;
  std::uint64_t seal;
};

inline std::uint64_t seal_of(const properties::Record& record, std::size_t index) {
  return XXH3_64bits(&record, sizeof record) + index;
}

// In place of a seal, it says that no more has been written. Nothing else is likely to look like
// it.
inline std::uint64_t end_mark_at(std::size_t index) { return 0xe9d0'f7ac'e5e9'd000 + index; }

// A worker begins no further scenario once it has written this many records.
inline constexpr std::size_t most_records_before_a_trace = 8192;

struct Results {
  Crash crash;
  std::size_t running;  // which of the request's scenarios
  // One trace after another. That of a scenario which was run to its end ends with `Leftovers`.
  std::array<SealedRecord, most_records_before_a_trace + properties::longest_trace + 1> records;
};

inline constexpr off_t results_offset = off_t{1} << 20U;
static_assert(sizeof(Request) <= results_offset);

struct Command {
  enum class Kind : std::uint8_t { run, quit };

  Kind kind;
  pid_t worker;  // one that was meant for a worker that has died is not its successor's to obey
};

struct Reply {
  enum class Kind : std::uint8_t {
    worker_started,
    scenarios_done,
    worker_retires,
    worker_ended,
    cannot_fork
  };

  static constexpr std::uint64_t genuine = 0xae5e'a1ed'0c0f'fee5;

  Kind kind;
  int value = 0;  // the worker's process id, the wait status or errno
  properties::Dialect declared{};
  std::uint64_t token = genuine;
};

}  // namespace ae::conformance::channel
