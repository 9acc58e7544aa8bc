// A file of its own, because only <linux/tcp.h> has the window, and it clashes with
// <netinet/tcp.h>.
#include "tests/kernel/tcp_status.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>

#include <cerrno>
#include <system_error>

ae::TcpStatus ae::tcp_status(int fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) {
    throw std::system_error{errno, std::generic_category(), "TCP_INFO"};
  }
  return {info.tcpi_state, info.tcpi_unacked, info.tcpi_snd_wnd};
}
