#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim_poller/runner/simulation.hpp"

namespace ae::sim {

// A simulation that its owner drives call by call, as a client on real sockets would, rather than
// by scripts. Once it has failed, nothing more runs.
class Session {
 public:
  Session(std::uint64_t seed, const Rules& rules);  // with no faults
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { simulation_.destroy_programs(); }

  // Null if it cannot be spawned, and `failure` then says why.
  Executable* spawn(std::string name, std::vector<std::string> command, SpawnOptions options = {});

  Result<Socket> connect(const Address& address);

  // Lets the programs run until each waits for something and `is_done`, or until the time has
  // passed. Returns whether it is done.
  bool run_until(const std::function<bool()>& is_done, Duration longest);

  [[nodiscard]] std::optional<Failure> failure() const { return simulation_.failure(); }
  [[nodiscard]] bool has_failed() const { return simulation_.stage_.failure().has_value(); }
  [[nodiscard]] Duration elapsed() const { return simulation_.elapsed(); }
  Kernel& kernel() { return simulation_.kernel(); }

 private:
  Stage& stage() { return simulation_.stage_; }

  Simulation simulation_;
  Actor client_ = stage().new_actor("client");
};

}  // namespace ae::sim
