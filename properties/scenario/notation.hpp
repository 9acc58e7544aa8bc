#pragma once

#include <fmt/format.h>

#include <array>
#include <string>
#include <string_view>

#include "properties/scenario/vocabulary.hpp"

// How values are written, in scenario files, traces and messages alike.
namespace ae::properties {

struct BitName {
  std::string_view name;
  int bits;
};

inline constexpr std::array mask_names{BitName{"none", 0}, BitName{"all", every_bit},
                                       BitName{"read", readable}, BitName{"write", writable},
                                       BitName{"barrier", barrier}};

inline constexpr std::array flag_names{BitName{"none", 0},
                                       BitName{"all", main_flags},
                                       BitName{"files", file_events},
                                       BitName{"timers", time_events},
                                       BitName{"dont-wait", dont_wait},
                                       BitName{"before-sleep", call_before_sleep},
                                       BitName{"after-sleep", call_after_sleep}};

struct Unit {
  std::string_view name;
  Micros length;
};

inline constexpr std::array units{Unit{"d", std::chrono::days{1}},
                                  Unit{"h", std::chrono::hours{1}},
                                  Unit{"min", std::chrono::minutes{1}},
                                  Unit{"s", std::chrono::seconds{1}},
                                  Unit{"ms", Millis{1}},
                                  Unit{"us", Micros{1}}};

// These wrappers are cheap to make, and are written out only if a message needs them.
struct MaskText {
  int mask;
};
struct FlagsText {
  int flags;
};
struct TimeText {
  TimeText(Micros time) : count(time.count()), unit(1) {}
  TimeText(Millis time) : count(time.count()), unit(Millis{1}) {}

  std::int64_t count;
  Micros unit;
};

std::string text(MaskText mask);
std::string text(FlagsText flags);
std::string text(TimeText time);
std::string text(Proc handler);
std::string text(Sleep hook);

template <class T>
concept Notated = std::same_as<T, MaskText> || std::same_as<T, FlagsText> ||
                  std::same_as<T, TimeText> || std::same_as<T, Proc> || std::same_as<T, Sleep>;

}  // namespace ae::properties

template <ae::properties::Notated T>
struct fmt::formatter<T> : fmt::formatter<std::string_view> {
  auto format(T value, format_context& context) const {
    return formatter<std::string_view>::format(text(value), context);
  }
};
