#pragma once

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "real_pollers/real_system.hpp"

namespace ae::test {

// A blocking connection to a loopback port. A call throws after a minute without progress.
class Peer {
 public:
  explicit Peer(std::uint16_t port)
      : socket_(real_system, real_system.connect({port}).or_throw("connect")) {
    constexpr timeval patience{.tv_sec = 60, .tv_usec = 0};
    fcntl(fd(), F_SETFL, 0);
    setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    real_system.set_no_delay(fd()).or_throw("TCP_NODELAY");
  }

  [[nodiscard]] int fd() const { return socket_.get(); }

  // False if the server has closed the connection.
  bool send(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto count = real_system.send(fd(), bytes);
      if (was_cut_off(count)) return false;
      bytes.remove_prefix(count.or_throw("send"));
    }
    return true;
  }

  // Fewer than `size` bytes only if the connection ends.
  [[nodiscard]] std::string receive(std::size_t size) const {
    std::string bytes;
    while (bytes.size() < size) {
      const std::size_t had = bytes.size();
      bytes.resize(had + std::min<std::size_t>(size - had, 65'536));
      const auto count = real_system.receive(fd(), std::span{bytes}.subspan(had));
      bytes.resize(had + (was_cut_off(count) ? 0 : count.or_throw("receive")));
      if (bytes.size() == had) break;
    }
    return bytes;
  }

  [[nodiscard]] std::string receive_to_end() const {
    return receive(std::numeric_limits<std::size_t>::max());
  }

  [[nodiscard]] bool answers(std::string_view request, std::string_view reply) const {
    return send(request) && receive(reply.size()) == reply;
  }

 private:
  static bool was_cut_off(const Result<>& result) {
    return result.error() == std::errc::connection_reset ||
           result.error() == std::errc::broken_pipe;
  }

  Descriptor<RealSystem> socket_;
};

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  for (; times > 0; --times) all += text;
  return all;
}

}  // namespace ae::test
