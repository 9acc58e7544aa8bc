#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/cases.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {

using Patience = std::chrono::milliseconds;

// The server has gone, or no longer answers even a connection that has done it no harm.
class Unresponsive : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The run must not go on.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// To a port of 127.0.0.1. No call waits for longer than it is told to without progress.
class Connection {
 public:
  Connection(std::uint16_t port, Patience patience);

  // Receives meanwhile. False if the server has closed or stopped reading.
  bool send(std::string_view bytes, Patience patience);

  // Whether any bytes came, or the end.
  bool receive(Patience patience);

  Answer received;

 private:
  bool wait_for(short events, Patience patience);

  RealDescriptor socket_;
};

// A RESP server on this machine. Unless it is disposable, only marked keys are touched.
class ServerUnderTest {
 public:
  // Changes nothing and throws, if a server that is not disposable shows data.
  ServerUnderTest(std::uint16_t port, Patience patience, bool disposable);

  // Throws Stopped if the server shows any key.
  void look_for_keys();

  // False if the server lacks one of the commands, or one could reach others' data.
  [[nodiscard]] bool can_take(std::string_view requests) const;

  // Removes its keys afterwards. Gives up on a reply after `patience` of silence. Throws
  // Unresponsive.
  Answer run(const Case& one, Patience patience);

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& version() const { return version_; }  // if INFO tells
  [[nodiscard]] const std::set<std::string>& missing_commands() const { return missing_; }
  [[nodiscard]] bool is_disposable() const { return disposable_; }

 private:
  std::string ask(Connection& connection, const std::vector<std::string>& command) const;
  void expect(Connection& connection, const std::string& command, std::string_view reply) const;
  Answer play(const Case& one, Patience patience);
  void find_missing_commands();
  void pause(Connection& connection, const Case& one);
  void let_it_catch_up();

  std::uint16_t port_;
  std::string address_;
  Patience long_patience_;
  Connection control_;
  std::string version_;
  std::set<std::string> missing_;
  bool disposable_;
  std::uint32_t marks_;
};

}  // namespace ae::conformance
