#pragma once

#include <any>
#include <functional>
#include <memory>

#include "sim_poller/runner/process.hpp"

namespace ae::sim {

// A process whose program is a class on an Environment. It does what a real `main` would: makes the
// environment and the program, and calls run() on a loop over EpollPoller.
class ClassProcess final : public Process {
 public:
  using Factory = std::function<std::any(Environment&)>;  // gives a std::shared_ptr to the program

  ClassProcess(Stage& stage, const ProcessOptions& options, Factory factory);
  ~ClassProcess() override;

 private:
  class Epoll;
  class SimulatedEnvironment;

  void run_main() override;
  void receive_signal(int number) override;
  void lose_power(std::uint64_t unsynced_bytes) override;
  void destroy_program() override;
  void begins_to_wait() override;

  Factory factory_;
  std::unique_ptr<SimulatedEnvironment> environment_;
};

}  // namespace ae::sim
