#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "real_pollers/real_system.hpp"

namespace ae {

// Turns a signal into a byte on a pipe, so that one just before a poll is not slept through. It
// puts the signal's former handler back when it is destroyed.
class SignalPipe {
 public:
  SignalPipe() = default;
  SignalPipe(const SignalPipe&) = delete;
  SignalPipe& operator=(const SignalPipe&) = delete;

  ~SignalPipe() {
    if (number_ == 0) return;
    ::sigaction(number_, &former_, nullptr);
    writer_for(number_) = former_writer_;
  }

  // Returns the end to read from. It is called once.
  Result<int> open(int number) {
    if (number <= 0 || number >= NSIG) return std::errc::invalid_argument;
    const auto ends = RealSystem::pipe();
    if (!ends) return ends.error();
    reader_ = {real_system, ends->first};
    writer_ = {real_system, ends->second};
    former_writer_ = writer_for(number).exchange(ends->second);
    struct sigaction action{};
    action.sa_handler = write_a_byte;
    action.sa_flags = SA_RESTART;
    if (::sigaction(number, &action, &former_) != 0) return posix::last_error();
    number_ = number;
    return ends->first;
  }

 private:
  static std::atomic<int>& writer_for(int number) {
    static std::array<std::atomic<int>, NSIG> writers{};
    return writers[static_cast<std::size_t>(number)];
  }

  static void write_a_byte(int number) {
    const int saved = errno;
    static_cast<void>(RealSystem::write(writer_for(number), "!"));  // if it is full, one is waiting
    errno = saved;
  }

  Descriptor<RealSystem> reader_;
  Descriptor<RealSystem> writer_;
  struct sigaction former_{};
  int former_writer_ = -1;
  int number_ = 0;
};

}  // namespace ae
