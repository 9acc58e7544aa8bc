#include "properties/scenario/notation.hpp"

#include <fmt/ranges.h>

#include <span>
#include <vector>

namespace ae::properties {
namespace {

std::string join_bits(int bits, std::span<const BitName> names) {
  std::vector<std::string> parts;
  for (const BitName& known : names) {
    if (known.bits == 0 || (bits & known.bits) != known.bits) continue;
    parts.emplace_back(known.name);
    bits &= ~known.bits;
  }
  if (bits != 0) parts.push_back(std::to_string(bits));
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, "+"));
}

}  // namespace

std::string text(MaskText mask) { return join_bits(mask.mask, mask_names); }
std::string text(FlagsText flags) { return join_bits(flags.flags, flag_names); }
std::string text(Proc handler) { return {static_cast<char>('A' + static_cast<int>(handler))}; }
std::string text(Sleep hook) { return hook == Sleep::before ? "before-sleep" : "after-sleep"; }

std::string text(TimeText time) {
  if (time.count == 0) return "0ms";
  if (time.unit == Micros{1} && Micros{time.count} == no_timeout) return "for ever";
  for (const Unit& unit : units) {
    const std::int64_t ratio = unit.length / time.unit;
    if (ratio > 0 && time.count % ratio == 0) {
      return fmt::format("{}{}", time.count / ratio, unit.name);
    }
  }
  return {};
}

}  // namespace ae::properties
