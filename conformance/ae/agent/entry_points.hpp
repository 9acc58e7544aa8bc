#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ae::conformance {

enum class Function : std::uint8_t {
  // No loop is judged without these.
  create,
  destroy,
  process,
  watch,
  unwatch,
  add_timer,
  cancel,
  // The clauses about these do not apply to a loop that lacks them.
  main,
  stop,
  size,
  resize,
  mask,
  data,
  before_sleep,
  after_sleep,
  set_dont_wait,
  wait,
  reschedule,
  backend,
};

inline constexpr std::size_t function_count = static_cast<std::size_t>(Function::backend) + 1;

constexpr bool is_essential(Function function) { return function < Function::main; }

// How the agent gets into a subject, as the judge has read it from the subject's file. Addresses
// are those in the file, and 0 stands for what the subject lacks.
struct EntryPoints {
  std::uint64_t& operator[](Function function) {
    return functions.at(static_cast<std::size_t>(function));
  }
  std::uint64_t operator[](Function function) const {
    return functions.at(static_cast<std::size_t>(function));
  }

  std::array<std::uint64_t, function_count> functions{};
  std::uint64_t clock_pointer = 0;

  // Offsets in the loop's struct, of the members that callers set for want of a function.
  std::optional<std::size_t> stop_member;
  std::optional<std::size_t> before_sleep_member;
  std::optional<std::size_t> after_sleep_member;

  bool main_takes_stop_flag = false;
  bool declares_wide_periods = false;
  std::array<char, 8> backend_name{};  // for a loop that cannot be asked
};

}  // namespace ae::conformance
