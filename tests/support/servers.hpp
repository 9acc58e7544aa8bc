#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/programs.hpp"

namespace ae::test {

// A program that runs beside the test, and never outlives it.
class Background {
 public:
  // Both streams go to `log`. The program sees `name`, if there is one, as its own.
  Background(std::vector<std::string> command, const std::filesystem::path& log,
             const std::string& name = {});
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  [[nodiscard]] pid_t pid() const { return pid_; }
  bool is_running();

  // Sends the signal, unless it is 0, and waits. Returns what `Finished::status` would be.
  int finish(int signal = 0);

 private:
  pid_t pid_;
  std::optional<int> status_;
};

// A loopback port that was free a moment ago.
std::uint16_t free_port();

// A packaged Redis, empty and saving nothing, on a loopback port of its own.
class RedisServer {
 public:
  // Returns once it accepts connections. Debian's redis-check-rdb will do as `program`, and
  // so will ae-server.
  explicit RedisServer(const std::string& program, const std::vector<std::string>& options = {});

  [[nodiscard]] std::uint16_t port() const { return port_; }
  Background& process() { return *process_; }
  [[nodiscard]] std::string log() const { return contents_of(log_); }

 private:
  TemporaryFolder folder_;
  std::filesystem::path log_;
  std::uint16_t port_ = 0;
  std::optional<Background> process_;
};

}  // namespace ae::test
