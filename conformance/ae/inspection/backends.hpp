#pragma once

#include <array>
#include <string_view>

namespace ae::conformance {

struct Backend {
  std::string_view name;
  std::string_view call;  // a function of the system's that gives it away
};

// aeWait calls poll or select whatever the backend, so those two come last.
inline constexpr std::array backends{Backend{"evport", "port_associate"},
                                     Backend{"kqueue", "kevent"}, Backend{"epoll", "epoll_ctl"},
                                     Backend{"select", "select"}, Backend{"poll", "poll"}};

}  // namespace ae::conformance
