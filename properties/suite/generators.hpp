#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <ostream>
#include <utility>
#include <vector>

#include "ae/flags.hpp"
#include "ae/time.hpp"
#include "properties/suite/rapidcheck.hpp"

namespace ae {

// How RapidCheck prints a mask: "read+write".
inline void showValue(Mask mask, std::ostream& out) {
  constexpr std::array names{"none",    "read",         "write",         "read+write",
                             "barrier", "read+barrier", "write+barrier", "read+write+barrier"};
  out << names.at(static_cast<std::size_t>(bits(mask & (Mask::both | Mask::barrier))));
}

}  // namespace ae

// Small generators that the properties share. Each shrinks towards its plainest value.
namespace ae::properties::gen {

// From `lowest` to `highest`. RapidCheck's own range leaves out its end, and starts narrow.
template <class T>
rc::Gen<T> between(T lowest, T highest) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(lowest, highest + 1));
}

template <class T>
rc::Gen<T> one_of(std::vector<T> values) {
  return rc::gen::map(between<std::size_t>(0, values.size() - 1),
                      [values](std::size_t index) -> T { return values[index]; });
}

inline rc::Gen<bool> flags() { return rc::gen::arbitrary<bool>(); }

// One to about eight, more as the cases grow.
template <class T>
rc::Gen<std::vector<T>> few(rc::Gen<T> each) {
  constexpr double eight_in_a_hundred = 0.08;
  auto any_number = rc::gen::container<std::vector<T>>(rc::gen::resize(rc::kNominalSize, each));
  return rc::gen::nonEmpty(rc::gen::scale(eight_in_a_hundred, std::move(any_number)));
}

// Reading, writing or both.
inline rc::Gen<Mask> directions() {
  return one_of<Mask>({Mask::readable, Mask::writable, Mask::both});
}

// Half of them are 0 to 3 ms exactly, so that deadlines often coincide.
inline rc::Gen<Duration> durations_up_to(Duration longest) {
  const auto round = rc::gen::map(between<Duration::rep>(0, 3), [](auto ms) { return ms * 1000; });
  return rc::gen::construct<Duration>(
      rc::gen::oneOf(round, between<Duration::rep>(0, longest.count())));
}

}  // namespace ae::properties::gen
