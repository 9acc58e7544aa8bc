// The least that a server can do: epoll_wait, recv, send. It parses and stores nothing, and counts
// the benchmark's GETs and SETs by their size.
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "bench/server/requests.hpp"
#include "real_pollers/real_system.hpp"
#include "tests/resp/peer.hpp"

int main(int argc, char** argv) {
  using namespace ae;
  using namespace ae::bench;
  constexpr std::size_t read_size = 65'536;
  const std::size_t most = read_size / get_request(0).size();
  const Exchange get{get_request(0), test::repeated(value_reply, most)};
  const Exchange set{set_request(0), test::repeated(ok_reply, most)};

  const std::vector<std::string> arguments{argv, argv + argc};
  const auto port = std::stoi(*std::next(std::ranges::find(arguments, "--port")));
  const int listener =
      RealSystem::listen({static_cast<std::uint16_t>(port)}, 4096).or_throw("listen");
  RealSystem::set_no_delay(listener).or_throw("TCP_NODELAY");
  const int epoll = epoll_create1(0);
  const auto watch = [epoll](int fd) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
  };
  watch(listener);
  std::fputs("Ready to accept connections\n", stderr);

  std::array<epoll_event, 4096> events;
  std::array<char, read_size> input;
  while (true) {
    const int ready = epoll_wait(epoll, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      const int fd = events[static_cast<std::size_t>(i)].data.fd;
      if (fd == listener) {
        while (const auto accepted = RealSystem::accept(listener)) watch(*accepted);
      } else if (const auto size = RealSystem::receive(fd, input); size && *size > 0) {
        const auto& [request, replies] = input[1] == get.request[1] ? get : set;
        send(fd, replies.data(), *size / request.size() * (replies.size() / most), MSG_NOSIGNAL);
      } else {
        close(fd);
      }
    }
  }
}
