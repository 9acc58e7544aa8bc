#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// All of the judge's contact with a server and with time. Cases, clauses and shrinking know nothing
// else, so they work on real sockets and on a simulated kernel alike.
namespace ae::conformance {

using Patience = std::chrono::milliseconds;

// One connection, which is closed when this is destroyed. Only `wait` blocks.
class Link {
 public:
  struct Interest {
    bool read;
    bool write;
  };

  virtual ~Link() = default;

  // Each gives the number of bytes moved, which may be 0; or nothing, once that direction is over.
  virtual std::optional<std::size_t> send(std::string_view bytes) = 0;
  virtual std::optional<std::size_t> receive(std::span<char> room) = 0;

  virtual void half_close() = 0;
  virtual void reset_on_close() {}  // nothing else may be done with it afterwards

  // The server can then write only so many bytes ahead of the reading, if that can be arranged.
  virtual void narrow(std::size_t /*bytes*/) {}

  // False if the time passed first.
  virtual bool wait(Interest interest, Patience longest) = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual std::string address() const = 0;

  // Throws std::system_error.
  virtual std::unique_ptr<Link> connect() = 0;

  // Returns true once the server has done all that it can with what it was sent, if there is a way
  // to know that. If there is none, the judge waits for a PING on another connection instead.
  virtual bool settle() = 0;

  virtual std::chrono::nanoseconds now() = 0;
  virtual void sleep(Patience length) = 0;

  // How the server's process ended, such as "exits with status 2". Nothing while it is alive, or if
  // that cannot be seen.
  virtual std::optional<std::string> ending() = 0;

  // Whether the server is the transport's own, so that `restart` does more than wait for it.
  [[nodiscard]] virtual bool owns_the_server() const = 0;

  // Whether links can be narrowed, and disturbing a case costs next to nothing.
  [[nodiscard]] virtual bool injects_faults() const { return false; }

  // Asked between cases.
  virtual bool is_due_for_restart() { return false; }

  // False if the server does not come to take connections again.
  virtual bool restart() = 0;
};

}  // namespace ae::conformance
