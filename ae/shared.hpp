#pragma once

#include <atomic>

namespace ae {

// A value that one thread may read while another writes it. A reader that sees a write also sees
// all that the writer did before it. Reading and assigning are ordinary moves on x86.
//
// Unlike std::atomic it can be copied, so that a struct of them is still a value.
template <class T>
class Shared {
 public:
  constexpr Shared(T value = T{}) noexcept : value_(value) {}
  Shared(const Shared& other) noexcept : value_(other.get()) {}
  Shared& operator=(const Shared& other) noexcept { return *this = other.get(); }
  Shared& operator=(T value) noexcept {
    value_.store(value, std::memory_order_release);
    return *this;
  }

  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_acquire); }

  // Each of these is one indivisible step.
  T exchange(T value) { return value_.exchange(value); }
  void add(T amount) { value_.fetch_add(amount); }
  bool replace(T expected, T value) { return value_.compare_exchange_strong(expected, value); }

  void raise_to(T least) {
    T seen = get();
    while (seen < least && !replace(seen, least)) seen = get();
  }

 private:
  std::atomic<T> value_;
};

}  // namespace ae
