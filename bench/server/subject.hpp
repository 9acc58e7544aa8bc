#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/server/requests.hpp"
#include "tests/resp/peer.hpp"
#include "tests/support/servers.hpp"

namespace ae::bench {

using Words = std::vector<std::string>;

struct Program {
  std::string name;
  std::string path;
  Words options{};
  std::map<std::string, std::string> environment{};

  [[nodiscard]] Program with(const Words& more) const;
};

// A server being measured. It runs on one core, and leaves this process on another.
class Subject {
 public:
  explicit Subject(const Program& program);

  [[nodiscard]] std::uint16_t port() const { return server_->port(); }
  [[nodiscard]] double cpu_nanoseconds();  // of all its threads, since it started
  [[nodiscard]] double resident_bytes();   // but for mapped files

  [[nodiscard]] double nanoseconds_for(auto work) {
    const double before = cpu_nanoseconds();
    work();
    return cpu_nanoseconds() - before;
  }

 private:
  std::optional<test::RedisServer> server_;
};

// Connections that spin before they sleep, so that the server seldom pays to wake them. They close
// with a reset, which leaves no port waiting.
class Clients {
 public:
  Clients(const Subject& subject, std::size_t count);

  // Goes round the connections and round the script, with one exchange in flight on each
  // connection. Throws on a wrong reply.
  void run(const std::vector<Exchange>& script, std::size_t exchanges);
  void run(const std::vector<Exchange>& script) { run(script, script.size()); }

  [[nodiscard]] const std::deque<test::Peer>& peers() const { return peers_; }

 private:
  std::deque<test::Peer> peers_;
};

}  // namespace ae::bench
