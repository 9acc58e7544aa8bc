#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "ae/environment.hpp"

using namespace std::chrono_literals;

inline constexpr std::uint16_t port = 7000;

// An echo server that is right under either kind of triggering. Each lesson overrides a step of it.
class Server {
 public:
  explicit Server(ae::Environment& environment)
      : env(environment), listener_(env, env.listen({port}, 4'096).or_throw("listen")) {
    watch_listener();
  }
  virtual ~Server() = default;

 protected:
  virtual void on_connecting() {
    while (accept_one()) {
    }
  }
  virtual void on_accepted(int fd) { static_cast<void>(env.set_no_delay(fd)); }
  virtual void on_readable(int fd) {
    while (read_once(fd)) {
    }
  }
  virtual void on_received(int fd, std::string_view bytes) { send(fd, bytes); }
  virtual void on_full(int fd) { flush_when_writable(fd); }
  virtual void on_end(int fd) { close(fd); }
  virtual void on_error(int fd) { close(fd); }

  // False if there is none to accept for now.
  bool accept_one() {
    const auto fd = env.accept(listener_.get());
    if (!fd && fd.error() != ae::would_block && loop.watched(listener_.get()) != ae::Mask::none) {
      loop.unwatch(listener_.get());
      loop.after(10ms, [this] { watch_listener(); });
    }
    if (!fd) return false;
    connections_[*fd] = {{env, *fd}};
    if (loop.watch(*fd, ae::Mask::readable, [this](int ready, ae::Mask) { on_readable(ready); })) {
      on_accepted(*fd);
    } else {
      close(*fd);
    }
    return true;
  }

  // False if there is nothing to read for now.
  bool read_once(int fd) {
    std::array<char, 1'024> buffer;
    const auto count = env.receive(fd, buffer);
    if (count && *count > 0) {
      on_received(fd, {buffer.data(), *count});
      return connections_.contains(fd);
    }
    if (count) on_end(fd);
    if (!count && count.error() != ae::would_block) on_error(fd);
    return false;
  }

  void send(int fd, std::string_view bytes) {
    if (!connections_.contains(fd)) return;
    connections_[fd].unsent += bytes;
    flush(fd);
  }

  void flush(int fd) {
    if (!connections_.contains(fd)) return;
    for (std::string& unsent = connections_[fd].unsent; !unsent.empty();) {
      const auto count = env.send(fd, unsent);
      if (!count) return count.error() == ae::would_block ? on_full(fd) : on_error(fd);
      unsent.erase(0, *count);
    }
    loop.unwatch(fd, ae::Mask::writable);
  }

  void flush_when_writable(int fd) {
    if (!loop.watch(fd, ae::Mask::writable, [this, fd](int, ae::Mask) { flush(fd); })) on_error(fd);
  }

  void close(int fd) {
    loop.unwatch(fd);
    connections_.erase(fd);
  }

  ae::Environment& env;
  ae::Environment::Loop& loop = env.loop();

 private:
  struct Connection {
    ae::Descriptor<ae::Environment> socket;
    std::string unsent{};
  };

  void watch_listener() {
    const auto on_ready = [this](int, ae::Mask) { on_connecting(); };
    loop.watch(listener_.get(), ae::Mask::readable, on_ready).or_throw("watch");
  }

  ae::Descriptor<ae::Environment> listener_;
  std::map<int, Connection> connections_;
};
