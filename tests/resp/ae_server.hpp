#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <string>
#include <thread>

#include "tests/resp/peer.hpp"
#include "tests/support/servers.hpp"

// For the tests that run the program.
namespace ae::test {

inline const std::string ae_server = build_folder / "bin/ae-server";

inline std::string all_replies(const RedisServer& server, const std::string& requests) {
  const Peer peer{server.port()};
  peer.send(requests + "QUIT\r\n");
  return peer.receive_to_end();
}

// Asks again and again, for at most a minute.
bool eventually(const auto& holds) {
  for (int tries = 0; tries < 6'000; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return false;
}

// Gives the keys from `first` up to `end`, a thousand at a time, this value. False if it is
// refused.
inline bool fill(const Peer& peer, int first, int end, const std::string& value = "v") {
  for (int key = first; key < end;) {
    std::string requests;
    for (int i = 0; i < 1'000; ++i)
      requests.append("SET ").append(std::to_string(key++)).append(" " + value + "\n");
    if (!peer.answers(requests, repeated("+OK\r\n", 1'000))) return false;
  }
  return true;
}

enum class Pages : std::uint8_t { mapped, resident };

inline std::size_t statm_bytes(pid_t process, Pages kind) {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::ifstream{"/proc/" + std::to_string(process) + "/statm"} >> mapped >> resident;
  return (kind == Pages::mapped ? mapped : resident) * static_cast<std::size_t>(getpagesize());
}

inline void limit(RedisServer& server, decltype(RLIMIT_AS) resource, rlim_t most) {
  const rlimit limits{most, most};
  ASSERT_EQ(prlimit(server.process().pid(), resource, &limits, nullptr), 0);
}

}  // namespace ae::test
