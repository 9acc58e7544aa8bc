#include "bench/server/subject.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace ae::bench {
namespace {

// The first core that we were given, or the last.
void move_to_core(bool first) {
  static const std::vector<std::size_t> cores = [] {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<std::size_t> numbers;
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) numbers.push_back(core);
    }
    return numbers;
  }();
  cpu_set_t one{};
  CPU_SET(first ? cores.front() : cores.back(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

void wait_until_readable(int fd) {
  using Clock = std::chrono::steady_clock;
  constexpr int a_minute = 60'000;
  pollfd watched{fd, POLLIN, 0};
  for (const auto end = Clock::now() + std::chrono::microseconds{200}; Clock::now() < end;) {
    if (poll(&watched, 1, 0) > 0) return;
  }
  if (poll(&watched, 1, a_minute) == 0) throw std::runtime_error("a server has stopped replying");
}

void expect(const test::Peer& peer, std::string_view reply) {
  static std::array<char, 1U << 18U> buffer;
  while (!reply.empty()) {
    const auto count = recv(peer.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) {
      wait_until_readable(peer.fd());
      continue;
    }
    const std::string_view bytes{buffer.data(), count < 0 ? 0 : static_cast<std::size_t>(count)};
    if (bytes.empty() || !reply.starts_with(bytes)) {
      throw std::runtime_error(
          fmt::format("expected {:?} and received {:?}", reply.substr(0, 80), bytes.substr(0, 80)));
    }
    reply.remove_prefix(bytes.size());
  }
}

}  // namespace

Program Program::with(const Words& more) const {
  Program changed = *this;
  changed.options.insert(changed.options.end(), more.begin(), more.end());
  return changed;
}

Subject::Subject(const Program& program) {
  move_to_core(/*first=*/true);
  for (const auto& [name, value] : program.environment) setenv(name.c_str(), value.c_str(), 1);
  server_.emplace(program.path, program.options);
  for (const auto& [name, value] : program.environment) unsetenv(name.c_str());
  move_to_core(/*first=*/false);
}

// While a process runs, others see its clock move only at each tick of the scheduler, which can be
// a tenth of a sample. So the server is given time to fall asleep.
double Subject::cpu_nanoseconds() {
  std::this_thread::sleep_for(std::chrono::milliseconds{1});
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(server_->process().pid(), &clock) != 0 ||
      clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("a server has gone:\n" + server_->log());
  }
  return static_cast<double>(used.tv_sec) * 1e9 + static_cast<double>(used.tv_nsec);
}

double Subject::resident_bytes() {
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream{fmt::format("/proc/{}/statm", server_->process().pid())} >> mapped >> resident >>
      of_files;
  return (resident - of_files) * getpagesize();
}

Clients::Clients(const Subject& subject, std::size_t count) {
  constexpr linger reset{.l_onoff = 1, .l_linger = 0};
  constexpr std::size_t within_any_backlog = 256;
  while (peers_.size() < count) {
    const test::Peer& peer = peers_.emplace_back(subject.port());
    setsockopt(peer.fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (peers_.size() % within_any_backlog > 0) continue;
    peer.send(set_request(0));
    expect(peer, ok_reply);
  }
}

void Clients::run(const std::vector<Exchange>& script, std::size_t exchanges) {
  const std::size_t count = peers_.size();
  for (std::size_t turn = 0; turn < exchanges + count; ++turn) {
    const test::Peer& peer = peers_[turn % count];
    if (turn >= count) expect(peer, script[(turn - count) % script.size()].reply);
    if (turn < exchanges) peer.send(script[turn % script.size()].request);
  }
}

}  // namespace ae::bench
