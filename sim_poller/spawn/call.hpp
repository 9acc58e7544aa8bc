#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
    const Argument& argument = arguments_.at(index);
    return {reinterpret_cast<T*>(storage_.data() + argument.place),
            argument.extent.size / sizeof(T)};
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
  // A number, or a buffer at a place in `storage_`, which is laid out as the channel's words are.
  struct Argument {
    long value;
    std::size_t place;
    libc::Channel::Extent extent;
  };

  long number_ = 0;
  std::size_t count_ = 0;
  std::array<Argument, 6> arguments_{};
  std::vector<long> storage_;
};

std::string name_of_call(long number);

}  // namespace ae::sim
