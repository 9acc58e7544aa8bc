#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace ae {

enum class Unit : std::uint8_t { none, may_follow };  // as in "64mb"

// For an option's `transform`, in every program. Left to itself, CLI11 takes "010" as 8, "0x10" as
// 16, and an empty value as 0.
inline CLI::Validator decimal(std::uint64_t least, std::uint64_t most, Unit unit = Unit::none) {
  const auto rewrite = [=](std::string& given) -> std::string {
    std::uint64_t value = 0;
    const char* const end = given.data() + given.size();
    const auto [stop, error] = std::from_chars(given.data(), end, value);
    const std::string_view rest{stop, end};
    const bool ends_well =
        unit == Unit::none ? rest.empty() : rest.find_first_of("xX") == rest.npos;
    if (error != std::errc{} || !ends_well || value < least || value > most) {
      return fmt::format("expected a whole number from {} to {}, in decimal, not {:?}", least, most,
                         given);
    }
    given = fmt::format("{}{}", value, rest);
    return {};
  };
  return {rewrite, ""};
}

}  // namespace ae
