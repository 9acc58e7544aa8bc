#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/cases.hpp"
#include "conformance/unique_fd.hpp"

namespace ae::conformance {

using Patience = std::chrono::milliseconds;

// The server has gone, or no longer answers even a connection that has done it no harm.
class Unresponsive : public std::runtime_error {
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

  UniqueFd socket_;
};

// A RESP server on this machine, which was found empty and may therefore be emptied.
class ServerUnderTest {
 public:
  // Changes nothing and throws, unless the server shows that it is empty.
  ServerUnderTest(std::uint16_t port, Patience patience);

  // Leaves the server empty. Gives up on a reply after `patience` of silence. Throws Unresponsive.
  Answer run(const Case& one, Patience patience);

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& version() const { return version_; }  // if INFO tells
  [[nodiscard]] const std::set<std::string>& missing_commands() const { return missing_; }

 private:
  std::string ask(Connection& connection, const std::vector<std::string>& command) const;
  void expect(Connection& connection, const std::string& command, std::string_view reply) const;
  void refuse_unless_empty();
  void find_missing_commands();
  void let_it_catch_up();

  std::uint16_t port_;
  std::string address_;
  Patience long_patience_;
  Connection control_;
  std::string version_;
  std::set<std::string> missing_;
};

}  // namespace ae::conformance
