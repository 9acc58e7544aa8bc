#pragma once

#include <type_traits>

namespace ae {

// Specialise as true to give a scoped enum the operators of a bit set.
template <class Enum>
inline constexpr bool is_bit_set = false;

template <class Enum>
concept BitSet = is_bit_set<Enum>;

template <BitSet E>
constexpr auto bits(E set) {
  return static_cast<std::underlying_type_t<E>>(set);
}

template <BitSet E>
constexpr E operator|(E a, E b) {
  return static_cast<E>(bits(a) | bits(b));
}

template <BitSet E>
constexpr E operator&(E a, E b) {
  return static_cast<E>(bits(a) & bits(b));
}

// Set difference.
template <BitSet E>
constexpr E operator-(E a, E b) {
  return static_cast<E>(bits(a) & ~bits(b));
}

template <BitSet E>
constexpr E& operator|=(E& a, E b) {
  return a = a | b;
}

template <BitSet E>
constexpr E& operator-=(E& a, E b) {
  return a = a - b;
}

// Whether `set` holds any of `wanted`.
template <BitSet E>
constexpr bool has(E set, E wanted) {
  return (set & wanted) != E{};
}

// `set` or nothing.
template <BitSet E>
constexpr E when(bool condition, E set) {
  return condition ? set : E{};
}

// What a descriptor is watched for, or is ready for. The values are ae's.
enum class Mask : int {
  none = 0,
  readable = 1,
  writable = 2,
  both = readable | writable,
  barrier = 4,  // write before read, instead of after
  all = -1,
};
template <>
inline constexpr bool is_bit_set<Mask> = true;

// What one iteration does. The values are ae's, from Redis 6.0.2 on.
enum class Run : int {
  nothing = 0,
  files = 1,
  timers = 2,
  events = files | timers,
  dont_wait = 4,
  before_sleep = 8,
  after_sleep = 16,
  everything = events | before_sleep | after_sleep,
};
template <>
inline constexpr bool is_bit_set<Run> = true;

}  // namespace ae
