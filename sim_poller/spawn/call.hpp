#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ae/result.hpp"
#include "sim_poller/libc/channel.hpp"

namespace ae::sim {

// The request of one of a child's threads. It is copied out of the channel, which other threads use
// while this one is blocked, and which the child may have ruined.
class GuestCall {
 public:
  bool read_from(const libc::Channel& channel);  // false if it makes no sense
  void answer(libc::Channel& channel, long result) const;

  [[nodiscard]] long number() const { return number_; }
  [[nodiscard]] long value(std::size_t index) const { return arguments_.at(index).value; }
  [[nodiscard]] int integer(std::size_t index) const { return static_cast<int>(value(index)); }

  template <class T = char>
  std::span<T> buffer(std::size_t index) {
    auto* const start = reinterpret_cast<char*>(storage_.data()) + offsets_.at(index);
    return {reinterpret_cast<T*>(start), arguments_.at(index).size / sizeof(T)};
  }
  std::string_view text(std::size_t index) { return {buffer(index).data(), buffer(index).size()}; }

  // Null if the program gave none, or too few bytes.
  template <class T>
  T* object(std::size_t index) {
    return buffer<T>(index).empty() ? nullptr : buffer<T>(index).data();
  }

  // Of a call that succeeds, each buffer goes back whole unless this says otherwise.
  void returns(std::size_t index, std::size_t size);

 private:
  long number_ = 0;
  std::array<libc::Channel::Argument, 6> arguments_{};
  std::array<std::size_t, 6> offsets_{};
  std::vector<long> storage_;
};

// A result as Linux gives it.
inline long in_linux_form(Result<> result) { return -static_cast<long>(result.error()); }
template <std::integral T>
long in_linux_form(Result<T> result) {
  return result ? static_cast<long>(*result) : -static_cast<long>(result.error());
}

std::string name_of_call(long number);

}  // namespace ae::sim
