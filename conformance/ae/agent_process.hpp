#pragma once

#include <sys/types.h>

#include <functional>
#include <future>
#include <optional>
#include <string>
#include <variant>

#include "conformance/ae/binary.hpp"
#include "conformance/ae/channel.hpp"
#include "conformance/ae/watchdog.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {

// The subject's program, started with our agent in it. It and all its children end with this
// object.
class AgentProcess {
 public:
  // `memory` is the file that both sides map.
  AgentProcess(const Binary& binary, int memory);
  AgentProcess(const AgentProcess&) = delete;
  AgentProcess& operator=(const AgentProcess&) = delete;
  ~AgentProcess();

  [[nodiscard]] pid_t id() const { return id_; }

  void tell(const channel::Command& command);

  // Asked after each tick of silence whether to give up. See Watchdog::verdict.
  using Watch = std::function<std::optional<properties::Fate>()>;

  // The next genuine reply, or else how the watched process or this one has ended.
  std::variant<channel::Reply, properties::Died> listen(const Watch& watch);

  // The beginning of what it wrote to standard error while it started.
  [[nodiscard]] std::string errors() const;

 private:
  std::optional<RealDescriptor> socket_;
  std::optional<RealDescriptor> errors_;
  pid_t id_ = 0;
  std::future<void> parent_thread_;
  std::promise<void> lifetime_;  // whose end lets that thread go
};

properties::Died death_from(int wait_status);

}  // namespace ae::conformance
