#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "properties/scenario/vocabulary.hpp"

// A test, as plain data. docs/scenarios.md says what each step means.
namespace ae::properties {

enum class Op : std::uint8_t {
  // Calls of the loop.
  create,
  destroy,
  main,
  run,
  stop,
  resize,
  watch,
  unwatch,
  timer,
  cancel,
  cancel_id,
  reschedule,
  before_sleep,
  after_sleep,
  dont_wait,
  wait,
  // Calls of loops beside it.
  other_loop,
  churn,
  // The parts of a script.
  finalizer,
  return_,
  // What else the program does.
  socket,
  pipe_reader,
  pipe_writer,
  drain,
  fill,
  sleep,
  refuse,
  break_poller,
  later,
  // What happens to it. Only these can happen `later`.
  send,
  consume,
  shutdown,
  hangup,
  reset,
  step_wall,
  interrupt,
};

// The groups above.
enum class Role : std::uint8_t { call, part_of_script, act_of_program, outside_event };

Role role_of(Op op);
inline bool is_of_the_world(Op op) {
  return role_of(op) == Role::act_of_program || role_of(op) == Role::outside_event;
}

struct Step {
  Op op{};
  std::uint8_t depth = 0;  // the deeper steps that follow are this one's script
  Proc handler = Proc::a;
  int target = 0;           // a descriptor, a timer's label, a size or a count
  int bits = 0;             // a mask, flags, or on and off
  std::int64_t amount = 0;  // milliseconds for the loop, microseconds for the world, or an id

  bool operator==(const Step&) const = default;
};

struct Scenario {
  std::uint64_t seed = 0;  // chooses the order of each batch
  std::vector<Step> steps;
  std::size_t times = 1;  // that it is run, in a series

  bool operator==(const Scenario&) const = default;
};

// Scenarios that run one after another in one process, for a fault that has to build up.
using Series = std::vector<Scenario>;

inline constexpr std::size_t most_steps = 10'000;
inline constexpr std::size_t most_times = 100'000;
inline constexpr int most_rounds = 4096;  // of a `churn`
inline constexpr int deepest_nesting = 16;
inline constexpr int largest_set = 16'384;  // also bounds the descriptors that are really opened
inline constexpr int default_set = 1000;

// One past the last step of the script under `index`.
std::size_t end_of(std::span<const Step> steps, std::size_t index);

// Whether `child` may stand directly under `parent`, or at the top if there is none.
bool may_nest(const Step* parent, const Step& child);

bool opens_descriptor(Op op);
bool names_descriptor(Op op);
bool names_timer(Op op);

// The first step that stands where it may not, if any.
std::optional<std::size_t> first_misplaced(std::span<const Step> steps);

// Drops the steps that name a timer which no step creates.
void drop_dangling(std::vector<Step>& steps);

}  // namespace ae::properties
