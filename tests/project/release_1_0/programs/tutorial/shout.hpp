#pragma once

#include <array>
#include <map>
#include <string>

#include "ae/environment.hpp"

// Sends back, in capitals, whatever it is sent.
class Shout {
 public:
  explicit Shout(ae::Environment& env)
      : env_(env), listener_(env, env.listen({7000}, 511).or_throw("listen")) {
    when(listener_.get(), ae::Mask::readable, &Shout::accept);
  }

 private:
  struct Client {
    ae::Descriptor<ae::Environment> socket;
    std::string reply{};
  };

  void accept(int listener) {
    const auto fd = env_.accept(listener);
    if (!fd) return;
    clients_[*fd] = {{env_, *fd}};
    when(*fd, ae::Mask::readable, &Shout::read);
  }

  void read(int fd) {
    std::array<char, 1024> buffer;
    const auto got = env_.receive(fd, buffer);
    if (got.error() == ae::would_block) return;
    if (!got || *got == 0) return drop(fd);
    clients_[fd].reply.assign(buffer.data(), *got);
    for (char& c : clients_[fd].reply) {
      if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    }
    write(fd);
  }

  void write(int fd) {
    const auto sent = env_.send(fd, clients_[fd].reply);
    if (!sent) return drop(fd);
  }

  void drop(int fd) {
    env_.loop().unwatch(fd);
    clients_.erase(fd);
  }

  void when(int fd, ae::Mask ready, void (Shout::*step)(int)) {
    env_.loop().unwatch(fd);
    env_.loop().watch(fd, ready, [=, this](int, ae::Mask) { (this->*step)(fd); }).or_throw("watch");
  }

  ae::Environment& env_;
  ae::Descriptor<ae::Environment> listener_;
  std::map<int, Client> clients_;
};
