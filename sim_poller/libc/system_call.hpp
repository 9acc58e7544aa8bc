#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

// The C library's calls are replaced once, in entry_points.cpp, and each becomes the most general
// Linux call that does its job. A preloaded library then only has to define `perform`:
// libc_calls.cpp makes the call on a kernel in the same process, and guest/ asks the runner.
namespace ae::sim::libc {

// As an argument is held in a register.
template <class T>
long word(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

struct SystemCall {
  template <class T = char>
  [[nodiscard]] T* pointer(std::size_t index) const {
    return reinterpret_cast<T*>(words[index]);  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] int integer(std::size_t index) const { return static_cast<int>(words[index]); }
  [[nodiscard]] std::size_t size(std::size_t index) const {
    return static_cast<std::size_t>(words[index]);
  }

  long number;
  std::array<long, 6> words;
};

// Returns what Linux does: a result, or a negated errno.
long perform(const SystemCall& call);

}  // namespace ae::sim::libc
