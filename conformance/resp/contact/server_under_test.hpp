#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "conformance/resp/cases/case.hpp"
#include "conformance/resp/contact/client.hpp"
#include "conformance/resp/contact/transport.hpp"

namespace ae::conformance {

// The server has gone, or no longer answers even a connection that has done it no harm.
class Unresponsive : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Access {
  std::string user;
  std::string password;          // none is sent if this is empty
  std::uint32_t first_mark = 0;  // chosen by chance, unless nobody else can reach the server
};

// What came of one case.
struct Observation {
  std::vector<Answer> answers{};  // of each connection, with its own mark made blank again
  std::chrono::nanoseconds elapsed{};
  bool timed_out = false;
  std::string death{};  // how the server stopped serving others, if it did
};

// Plays cases to a server, and removes what they leave.
class ServerUnderTest {
 public:
  // Throws Unresponsive.
  ServerUnderTest(Transport& transport, Access access, Patience timeout);

  // Gives up on a reply after `patience` of silence, in which the server must serve others.
  Observation play(const Case& one, Patience patience);

  // After a death. False if the server does not come back.
  bool revive();

  // From now on this command follows each case, in place of a DEL for each key.
  void empty_with(std::string command) { flush_ = std::move(command); }

  // For a server that lacks DEL.
  void stop_deleting() { deletes_ = false; }

  // Marks from now on fall into another slot of a cluster.
  void change_slot() { ++slot_; }

  // Once more for the keys of cases that went wrong: a request that stalled may have run since.
  void remove_stragglers();

  // For the one who plays a case:

  // Throws Unresponsive.
  Client connect(std::size_t most_received);

  // Returns once the server has seen what was sent before on any connection. `meanwhile` is called
  // while that takes long. Throws Unresponsive.
  void catch_up(const std::function<void()>& meanwhile = {});

  Transport& transport() { return transport_; }

 private:
  std::optional<std::string> ask(Client& client, const Words& command, Patience patience,
                                 const std::function<void()>& meanwhile = {});
  void ping(Patience patience, const std::function<void()>& meanwhile = {});
  bool reconnect(Patience patience);
  bool tidy(const std::vector<Words>& commands);

  Transport& transport_;
  Access access_;
  Patience timeout_;
  Patience long_patience_;
  std::optional<Client> control_;  // it only ever sends PING
  std::optional<Client> janitor_;
  std::uint32_t next_mark_;
  std::uint8_t slot_ = 0;
  std::string flush_;
  bool deletes_ = true;
  std::vector<Words> stragglers_;
};

}  // namespace ae::conformance
