#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ae::conformance {

// Where a subject was when a signal ended it.
struct Crash {
  std::uint64_t fault_address = 0;
  // The subject's own frames, innermost first, as addresses in its file. A 0 ends them.
  std::array<std::uint64_t, 16> stack{};
};

// The symbols that a library lacks are given addresses that no program can use, so that a crash
// shows which one it needed.
inline constexpr std::uint64_t first_missing_symbol = 0xffff'9000'0000'0000;
inline constexpr std::uint64_t room_for_a_missing_symbol = std::uint64_t{1} << 24U;
inline constexpr std::uint64_t room_for_missing_symbols = room_for_a_missing_symbol << 20U;

// In the agent. From now on, this process and its children fill in `crash` as they die.
void record_crashes_in(Crash& crash, bool with_stacks);

}  // namespace ae::conformance
