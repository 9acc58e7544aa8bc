#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim_poller/runner/socket.hpp"
#include "sim_poller/runner/stage.hpp"

namespace ae::sim {

class Client;

// How a group of clients is getting on.
struct Tally {
  std::size_t unfinished = 0;
  std::size_t sleeping = 0;
  Instant latest_advance;
};

// What the clients of a run share.
struct Audience {
  explicit Audience(Stage& stage);

  int epoll;
  std::vector<Client*> runnable;
  Tally callers;    // the run lasts until these have finished
  Tally answerers;  // those that a scripted listener made
  std::vector<char> buffer;
};

// A peer that follows a script. Each call adds a step, which is taken while the simulation runs:
//
//   sim.client("alice").connect(7000).send("ping\n").expect("pong\n").close();
//
// If a fault cuts its connection, it skips to its next `connect`. If the program does so while it
// waits for a reply, the run fails.
class Client {
 public:
  using Action = std::function<void(Client&)>;
  // Given the bytes not yet taken, the length of the first whole reply, if there is one.
  using Framing = std::function<std::optional<std::size_t>(std::string_view)>;

  Client(Stage& stage, Audience& audience, std::string_view name, std::uint64_t number);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // ---- Steps ------------------------------------------------------------------------------------

  Client& connect(std::uint16_t port);  // tries again while faults are to blame
  Client& connect(Address address);
  Client& send(std::string bytes);  // reads meanwhile; gives up if the peer has closed
  Client& send_without_reading(std::string bytes);

  Client& expect(std::string bytes, Timeout within = forever);
  Client& expect_end();  // and no byte before it
  Client& receive(std::size_t count);
  Client& receive(Framing framing);
  Client& receive_until(std::string delimiter);
  Client& receive_to_end();

  Client& sleep(Delay delay);
  Client& shut_down();  // sends nothing more, and can still receive
  Client& close();
  Client& abort();  // with a reset

  // The steps that `action` adds come next, ahead of those that are already waiting.
  Client& then(Action action);

  // Not a step: `action` runs as `then` does, each time that a fault cuts the connection.
  Client& on_lost(Action action);

  // ---- What it has seen, on its latest connection ----------------------------------------------

  [[nodiscard]] const std::string& name() const { return actor_.name; }
  [[nodiscard]] std::string_view reply() const;  // what the latest expect or receive took
  [[nodiscard]] const std::string& received() const { return received_; }
  [[nodiscard]] bool lost() const { return lost_; }
  [[nodiscard]] bool finished() const { return steps_.empty(); }

 private:
  friend class Simulation;

  struct Connect {
    Address address;
  };
  struct Send {
    std::string bytes;
    bool reads;
  };
  struct Expect {
    std::string bytes;
    Timeout within;
  };
  struct ToEnd {
    bool bytes_allowed;
  };
  enum class Close : std::uint8_t { half, whole, abortive };
  using Step = std::variant<Connect, Send, Expect, Framing, ToEnd, Delay, Close, Action>;

  enum class Outcome : std::uint8_t { done, waiting, cut_off };

  void answer(const Socket& accepted, const Action& script);
  void take_up(const Socket& socket);
  [[nodiscard]] bool is_answerer() const { return tally_ == &audience_.answerers; }
  Client& add(Step step);
  void wake();
  void pause(Duration delay);
  void take_turn();
  void finish_step();
  void act(const Action& action);
  void lose_connection();
  void hang_up();

  Outcome take(const Connect& step);
  Outcome retry_or_fail(const Connect& step, std::errc cause, bool by_fault);
  Outcome take(const Send& step);
  Outcome take(const Expect& step);
  Outcome take(const Framing& step);
  Outcome take(ToEnd step);
  Outcome take(Delay step);
  Outcome take(Close step);
  Outcome take(Action& step);

  void read_available(std::size_t enough = std::string::npos);
  Outcome take_reply(std::size_t size);
  Outcome wait_for_more();
  Outcome fail(Diagnosis diagnosis, const std::string& message);
  [[nodiscard]] std::string_view untaken() const;
  [[nodiscard]] std::string status() const;

  Stage& stage_;
  Audience& audience_;
  Tally* tally_ = &audience_.callers;
  Actor actor_;
  std::uint64_t number_;

  std::deque<Step> steps_;                // those not yet taken
  std::optional<std::size_t> insert_at_;  // during an action
  Action on_lost_;
  bool begun_ = false;    // the present step
  std::size_t done_ = 0;  // bytes of the present step
  Instant deadline_;      // of the present step
  bool runnable_ = false;
  bool paused_ = false;
  bool counted_ = false;  // among the unfinished

  Socket socket_;
  std::string received_;
  std::size_t reply_begin_ = 0;
  std::size_t taken_ = 0;
  bool ended_ = false;
  bool lost_ = false;
};

}  // namespace ae::sim
