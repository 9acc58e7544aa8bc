#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "conformance/resp/cases/requests.hpp"
#include "conformance/resp/contact/transport.hpp"
#include "conformance/resp/model.hpp"
#include "conformance/resp/streams.hpp"

// A server in the test's own process, right in all but the quirks that a test gives it. It is its
// own transport, with a clock that only waiting moves, so a stall costs no time.
namespace ae::test {

using conformance::Patience;
using conformance::Words;

class ToyServer;

// The server's side of one connection.
struct Peer {
  ToyServer& server;
  int life;  // of the server, in which it was accepted
  resp::RequestReader reader{};
  resp::Connection session{1};
  std::string output{};
  int requests_in_this_read = 0;
  bool closed = false;
  bool deaf = false;

  std::string right_reply(const Words& words);
  std::string hang_up() {
    closed = true;
    return {};
  }
};

struct Quirks {
  std::function<void(Peer&, std::string& bytes)> before_read = [](Peer&, std::string&) {};
  std::function<std::string(Peer&, const Words&)> reply = &Peer::right_reply;
  std::function<void(Peer&)> after_read = [](Peer&) {};
  std::function<void(Peer&)> on_half_close = [](Peer& peer) { peer.closed = true; };
};

class ToyServer final : public conformance::Transport {
 public:
  explicit ToyServer(Quirks given = {}) : quirks(std::move(given)) {}

  std::string die() {
    is_up_ = false;
    ++deaths;
    return {};
  }

  [[nodiscard]] std::string address() const override { return "toy"; }
  std::unique_ptr<conformance::Link> connect() override {
    if (!is_up_) throw std::system_error(ECONNREFUSED, std::generic_category());
    ++connections;
    return std::make_unique<ToyLink>(*this);
  }
  bool settle() override { return true; }
  std::chrono::nanoseconds now() override { return elapsed_; }
  void sleep(Patience length) override {
    elapsed_ += length;
    store.now += length;
  }
  std::optional<std::string> ending() override {
    return is_up_ ? std::nullopt : std::optional<std::string>{"crashes"};
  }
  [[nodiscard]] bool owns_the_server() const override { return can_restart; }
  bool restart() override { return is_up_ = can_restart; }

  Quirks quirks;
  conformance::ModelStore store;
  bool can_restart = true;
  std::size_t takes_at_most = SIZE_MAX;  // in one write
  int deaths = 0;
  int connections = 0;

 private:
  class ToyLink final : public conformance::Link {
   public:
    explicit ToyLink(ToyServer& server) : peer_{server, server.deaths} {}

    std::optional<std::size_t> send(std::string_view sent) override {
      if (is_over()) return std::nullopt;
      // As a socket's buffer fills, so that the client turns to reading.
      if (std::exchange(is_full_, false)) return 0;
      is_full_ = sent.size() > peer_.server.takes_at_most;
      sent = sent.substr(0, peer_.server.takes_at_most);
      if (!peer_.deaf) read(std::string{sent});
      return sent.size();
    }

    std::optional<std::size_t> receive(std::span<char> room) override {
      const std::size_t size = peer_.output.copy(room.data(), room.size());
      peer_.output.erase(0, size);
      return size == 0 && is_over() ? std::nullopt : std::optional{size};
    }

    void half_close() override { peer_.server.quirks.on_half_close(peer_); }

    bool wait(Interest interest, Patience longest) override {
      if (interest.write || !peer_.output.empty() || is_over()) return true;
      peer_.server.sleep(longest);
      return false;
    }

   private:
    [[nodiscard]] bool is_over() const { return peer_.closed || peer_.life != peer_.server.deaths; }

    void read(std::string bytes) {
      const Quirks& habits = peer_.server.quirks;
      habits.before_read(peer_, bytes);
      peer_.requests_in_this_read = 0;
      std::string_view input = bytes;
      for (resp::Batch batch; peer_.reader.read(input, batch);) {
        for (const resp::Request request : batch) {
          if (is_over()) return;
          ++peer_.requests_in_this_read;
          const std::string reply = habits.reply(peer_, Words{request.begin(), request.end()});
          peer_.output += reply;
        }
      }
      if (peer_.reader.error() && !is_over()) {
        std::string message = peer_.reader.error()->message();
        std::ranges::replace_if(message, [](char c) { return c == '\r' || c == '\n'; }, ' ');
        peer_.output += "-ERR " + message + "\r\n";
        peer_.closed = true;
      }
      habits.after_read(peer_);
    }

    Peer peer_;
    bool is_full_ = false;
  };

  bool is_up_ = true;
  std::chrono::nanoseconds elapsed_{};
};

inline std::string Peer::right_reply(const Words& words) {
  resp::Batch batch;
  session.receive(conformance::as_multibulk(words), server.store, batch);
  closed = session.state() != resp::Session::State::open;
  return session.output().take_all();
}

}  // namespace ae::test
