#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "ae/environment.hpp"

// Sends back what it is sent, and reports once a second how many clients it has.
class Echo {
 public:
  Echo(ae::Environment& env, std::uint16_t port, std::function<void(std::size_t)> report)
      : env_(env), listener_(env, env.listen({port}, 511).or_throw("listen")) {
    watch_listener();
    env.loop().every(std::chrono::seconds{1}, [this, report] {
      report(clients_.size());
      watch_listener();
    });
  }

  [[nodiscard]] std::uint16_t port() const { return *env_.local_port(listener_.get()); }

 private:
  struct Client {
    ae::Descriptor<ae::Environment> socket;
    std::string unsent{};
  };

  void watch_listener() {
    const auto on_ready = [this](int, ae::Mask) { accept(); };
    env_.loop().watch(listener_.get(), ae::Mask::readable, on_ready).or_throw("watch");
  }

  void accept() {
    if (const auto fd = env_.accept(listener_.get())) {
      clients_[*fd] = {{env_, *fd}};
      if (!env_.set_no_delay(*fd) || !wait_until(*fd, ae::Mask::readable)) drop(*fd);
    } else if (fd.error() != ae::would_block) {
      env_.loop().unwatch(listener_.get());  // out of descriptors: rest until the next tick
    }
  }

  // Reads only once all is sent, so a client that never reads costs one buffer. False at the end.
  bool serve(int fd) {
    std::string& unsent = clients_[fd].unsent;
    if (unsent.empty()) {
      std::array<char, 4096> buffer;
      const auto got = env_.receive(fd, buffer);
      if (!got || *got == 0) return got.error() == ae::would_block;
      unsent.assign(buffer.data(), *got);
    }
    const auto sent = env_.send(fd, unsent);
    if (!sent && sent.error() != ae::would_block) return false;
    if (sent) unsent.erase(0, *sent);
    return wait_until(fd, unsent.empty() ? ae::Mask::readable : ae::Mask::writable);
  }

  bool wait_until(int fd, ae::Mask ready) {
    if (env_.loop().watched(fd) == ready) return true;
    env_.loop().unwatch(fd);
    return bool{env_.loop().watch(fd, ready, [this, fd](int, ae::Mask) {
      if (!serve(fd)) drop(fd);
    })};
  }

  void drop(int fd) {
    env_.loop().unwatch(fd);
    clients_.erase(fd);
  }

  ae::Environment& env_;
  ae::Descriptor<ae::Environment> listener_;
  std::map<int, Client> clients_;
};
