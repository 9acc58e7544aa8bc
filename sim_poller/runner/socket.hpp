#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "ae/environment.hpp"
#include "sim_poller/runner/stage.hpp"

namespace ae::sim {

// What the faults know of a TCP connection. Its bytes are in the kernel from the moment that they
// are written, so flow control is the kernel's: a delay only hides them from the reader.
struct Connection {
  struct End {
    int fd = -1;  // the kernel's; none before it is accepted and after it is closed
    bool is_clients = false;
    std::uint64_t arrived = 0;
    std::uint64_t consumed = 0;
    std::optional<std::uint64_t> hidden_from;
    std::uint64_t delays = 0;  // so far; tells the present one from those that ended early
    bool awaits_ack = false;   // the present delay is Nagle's
    Instant ack_due;           // until then, what has arrived may be unacknowledged
    bool no_delay = false;
    bool closed = false;
    bool knows_of_reset = false;
  };

  std::array<End, 2> ends;  // the connecting one, then the accepting one
  bool refused = false;     // by a fault
  bool reset = false;
  std::uint64_t disruptions_before = 0;  // Stage::disruptions when it was made
};

// One end of a connection: the kernel's calls, with the network's faults laid over them.
class Socket {
 public:
  enum class Owner : std::uint8_t { process, client };

  Socket() = default;
  static Result<Socket> connect(Stage& stage, Actor& actor, Owner owner, int fd, Address target);
  static Result<Socket> accept(Stage& stage, Actor& actor, Owner owner, int listener);

  explicit operator bool() const { return connection_ != nullptr; }
  [[nodiscard]] int fd() const { return own().fd; }
  [[nodiscard]] bool was_refused() const { return connection_->refused; }
  [[nodiscard]] bool was_reset() const { return connection_->reset; }
  [[nodiscard]] bool faults_are_to_blame() const;  // should it end
  [[nodiscard]] bool was_accepted() const { return side_ == 1; }
  [[nodiscard]] bool peer_has_gone() const { return peer().closed || was_reset(); }
  [[nodiscard]] std::uint64_t unread() const { return own().arrived - own().consumed; }
  [[nodiscard]] std::uint64_t readable() const;  // of those, what no delay hides

  // The kernel's events, less what a delay still hides.
  Events visible(Events events);

  Result<std::size_t> read(std::span<char> buffer);
  Result<std::size_t> write(std::string_view bytes);
  Result<> take_error();
  void set_no_delay();
  void flush();  // as a FIN does, ends Nagle's delay
  void reset();
  void close();

 private:
  using End = Connection::End;

  Socket(Stage& stage, Actor& actor, std::shared_ptr<Connection> connection, std::size_t side);

  [[nodiscard]] End& own() const { return connection_->ends[side_]; }
  [[nodiscard]] End& peer() const { return connection_->ends[1 - side_]; }
  [[nodiscard]] bool is_clients() const { return own().is_clients; }
  [[nodiscard]] bool is_scripted() const { return connection_->ends[0].is_clients; }
  void pass_on_blame();
  void risk_reset();
  void risk_delay(std::size_t size);
  void hide_from_peer(Duration delay);

  Stage* stage_ = nullptr;
  Actor* actor_ = nullptr;
  std::shared_ptr<Connection> connection_;
  std::size_t side_ = 0;
};

}  // namespace ae::sim
