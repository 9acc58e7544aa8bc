#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "properties/scenario/scenario.hpp"
#include "properties/scenario/trace.hpp"
#include "properties/subjects/dialect.hpp"

// What passes between ae-conform and its agent inside a subject.
//
// The agent takes the place of the subject's `main`. It forks a worker, which runs scenarios until
// it dies or is told to quit, and then forks another. The trace is written to shared memory, so it
// survives a crash.
namespace ae::conformance::channel {

inline constexpr int memory_fd = 3;
inline constexpr int socket_fd = 4;
inline constexpr int agent_fd = 5;  // preloaded by number, since LD_PRELOAD cannot quote a path

// Set when the subject is a library, which the agent then loads into an empty program.
inline constexpr const char* library_variable = "AE_CONFORM_LIBRARY";

struct Memory {
  properties::Dialect dialect;
  std::uint64_t seed;
  std::size_t step_count;
  std::array<properties::Step, properties::most_steps> steps;
  properties::TraceBuffer trace;
};

enum class Command : std::uint8_t { run, quit };

struct Reply {
  enum class Kind : std::uint8_t { worker_started, scenario_done, scenario_forked, worker_ended };

  Kind kind;
  int value = 0;  // the worker's process id, or its wait status
};

}  // namespace ae::conformance::channel
