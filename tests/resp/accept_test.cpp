// The errors of accept that neither loopback nor the simulated kernel ever gives.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "real_pollers/real_environment.hpp"
#include "resp/server/server.hpp"
#include "tests/resp/peer.hpp"

namespace {
int next_error = 0;
}  // namespace

// Stands in for the C library's, throughout this program.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* length, int flags) {
  if (next_error == 0)
    return static_cast<int>(syscall(SYS_accept4, listener, address, length, flags));
  errno = std::exchange(next_error, 0);
  return -1;
}

namespace ae::resp {
namespace {

bool goes_on_accepting_after(int error) {
  RealEnvironment environment;
  int lines = 0;
  const Server server{environment, {.endpoint = {0}, .log = [&](std::string_view) { ++lines; }}};
  const test::Peer peer{server.port()};
  next_error = error;
  while (next_error != 0) environment.loop().run_once(Run::events).or_throw("polling");
  return server.store().status.clients == 1 && lines == 0;
}

TEST(Accept, AnErrorOfOneConnectionDoesNotHoldUpTheNext) {
  for (const int error : {ENETDOWN, EPROTO, ENOPROTOOPT, EHOSTDOWN, ENONET, EHOSTUNREACH,
                          EOPNOTSUPP, ENETUNREACH, ECONNABORTED}) {
    EXPECT_TRUE(goes_on_accepting_after(error)) << error;
  }
  EXPECT_FALSE(goes_on_accepting_after(ENFILE));
}

}  // namespace
}  // namespace ae::resp
