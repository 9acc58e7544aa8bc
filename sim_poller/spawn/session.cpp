#include "sim_poller/spawn/session.hpp"

namespace ae::sim {

Session::Session(std::uint64_t seed, const Rules& rules)
    : simulation_(Injector::from_schedule({seed}), rules, Recording::off) {}

Executable* Session::spawn(std::string name, std::vector<std::string> command,
                           SpawnOptions options) try {
  return &simulation_.spawn(std::move(name), std::move(command), std::move(options));
} catch (const Abandoned&) {
  return nullptr;
}

Result<Socket> Session::connect(const Address& address) {
  const auto fd = kernel().socket(address.family);
  if (!fd) return fd.error();
  const auto connected = Socket::connect(stage(), client_, Socket::Owner::client, *fd, address);
  const Result<> settled = connected ? kernel().take_error(*fd) : connected.error();
  if (settled) return connected;
  kernel().close(*fd).or_throw("closing a socket");
  return settled.error();
}

bool Session::run_until(const std::function<bool()>& is_done, Duration longest) {
  const Instant limit = stage().now() + Delay{longest};
  while (!has_failed() && stage().now() <= limit) {
    if (simulation_.take_turns()) continue;
    if (is_done()) return true;
    if (stage().now() == limit) break;
    simulation_.sleep_until(limit);
  }
  return is_done();
}

}  // namespace ae::sim
