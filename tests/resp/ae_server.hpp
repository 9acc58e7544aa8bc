#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <string>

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

inline void limit(RedisServer& server, decltype(RLIMIT_AS) resource, rlim_t most) {
  const rlimit limits{most, most};
  ASSERT_EQ(prlimit(server.process().pid(), resource, &limits, nullptr), 0);
}

}  // namespace ae::test
