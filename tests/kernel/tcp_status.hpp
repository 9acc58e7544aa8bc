#pragma once

#include <cstddef>

namespace ae {

struct TcpStatus {
  int state;
  std::size_t unacknowledged_segments;
  std::size_t window_bytes;  // what the peer last offered to take
};

TcpStatus tcp_status(int fd);

}  // namespace ae
