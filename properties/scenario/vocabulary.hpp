#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

// The numbers of SPEC.md's interface. They are stated here again, not taken from ae/, because the
// checker shares nothing with the loop.
namespace ae::properties {

inline constexpr int ae_ok = 0;
inline constexpr int ae_err = -1;
inline constexpr int ae_nomore = -1;

inline constexpr int readable = 1;
inline constexpr int writable = 2;
inline constexpr int directions = readable | writable;
inline constexpr int barrier = 4;
inline constexpr int every_bit = -1;

inline constexpr int file_events = 1;
inline constexpr int time_events = 2;
inline constexpr int all_events = file_events | time_events;
inline constexpr int dont_wait = 4;
inline constexpr int call_before_sleep = 8;
inline constexpr int call_after_sleep = 16;
inline constexpr int main_flags = all_events | call_before_sleep | call_after_sleep;

inline constexpr int fd_setsize = 1024;
inline constexpr std::int64_t int_max = std::numeric_limits<int>::max();

constexpr bool any(int set, int wanted) { return (set & wanted) != 0; }
constexpr int only_if(bool condition, int set) { return condition ? set : 0; }

using Micros = std::chrono::microseconds;
using Millis = std::chrono::milliseconds;
inline constexpr Micros no_timeout = Micros::max();

// Three distinct C functions, so that directions can share a handler or not.
enum class Proc : std::uint8_t { a, b, c };
enum class Sleep : std::uint8_t { before, after };

}  // namespace ae::properties
