#pragma once

#include <forward_list>

#include "ae/system_environment.hpp"
#include "real_pollers/default_loop.hpp"
#include "real_pollers/real_system.hpp"
#include "real_pollers/signal_pipe.hpp"

namespace ae {

// The operating system, as an Environment.
//
//   ae::RealEnvironment environment;
//   Server server{environment};
//   environment.loop().run().or_throw("polling");
template <Poller P = DefaultPoller>
class RealEnvironment final : public SystemEnvironment<RealSystem> {
 public:
  RealEnvironment() : SystemEnvironment(real_system) {}

  Loop& loop() override { return loop_; }
  [[nodiscard]] const char* poller_name() const override { return P::name; }

  Result<> on_signal(int number, Hook hook) override {
    if (!hook) return std::errc::invalid_argument;
    const auto reader = signal_pipes_.emplace_front().open(number);
    if (!reader) {
      signal_pipes_.pop_front();
      return reader.error();
    }
    return loop_.watch(*reader, Mask::readable, [hook](int fd, Mask) mutable {
      if (char byte = 0; RealSystem::read(fd, {&byte, 1})) hook();
    });
  }

 private:
  Result<> change(int fd, Mask before, Mask after) override {
    return poller_.change(fd, before, after);
  }
  Result<> poll(Timeout timeout, std::vector<Ready>& batch) override {
    return poller_.poll(timeout, batch);
  }

  std::forward_list<SignalPipe> signal_pipes_;  // newest first, which is how they are undone
  P poller_{real_system};
  Loop loop_{*this, any_descriptor};
};

}  // namespace ae
