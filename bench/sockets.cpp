// Descriptors: the socket chain on each loop, each poller and each kind of triggering.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>

#include "bench/contestants.hpp"

namespace ae::bench {
namespace {

// Socket pairs with consecutive numbers, for every trial of a row to inherit.
class Pairs {
 public:
  explicit Pairs(int count) : count_(count) {
    closefrom(first);  // whatever this process inherited would leave gaps
    for (int pair = 0; pair < count; ++pair) {
      std::array<int, 2> ends{};
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0) continue;
      throw std::system_error(errno, std::generic_category(),
                              fmt::format("opening {} socket pairs (see ulimit -Hn)", count));
    }
  }
  Pairs(const Pairs&) = delete;
  Pairs& operator=(const Pairs&) = delete;
  ~Pairs() { closefrom(first); }

  [[nodiscard]] Words order(const std::string& workload, int active) const {
    return {workload, std::to_string(count_), std::to_string(active), std::to_string(first)};
  }

 private:
  static constexpr int first = STDERR_FILENO + 1;

  int count_;
};

Program ours(std::string name, const std::string& variant) {
  return {std::move(name), {"bench/trial_ours", variant}};
}

void for_each_shape(const Table& table, const std::string& workload,
                    const std::vector<Program>& programs, const std::vector<Target>& targets) {
  if (!wanted(table)) return;
  for (const int count : {100, 1000, 9000}) {
    const Pairs pairs{count};
    for (const int active : {1, 100}) {
      compare(table, fmt::format("{} / {}", with_commas(count), active),
              doing(pairs.order(workload, active), programs), targets);
    }
  }
}

Table shaped_table(std::string id, std::string title, std::string method) {
  return {.id = std::move(id),
          .title = std::move(title),
          .method = std::move(method),
          .unit = "ns an event",
          .row_heading = "Pairs / active",
          .samples_a_round = 3};
}

void chains() {
  constexpr double within_noise = 1 / 1.05;
  Words peers = other_libraries;
  peers.push_back(redis_ae.name);
  const Program floor = raw("epoll");
  const std::vector programs{our_cpp, our_libae, floor, redis_ae, libev, libevent, libuv, asio};
  const std::vector<Target> targets{{our_cpp.name, {floor.name}, within_a_tenth},
                                    {our_cpp.name, peers, within_noise}};
  for_each_shape(
      shaped_table("sockets-chain", "The socket chain",
                   "Each event reads a byte from a Unix socket pair and writes it to the "
                   "next. A peer that is under 5% faster is taken for a tie."),
      "chain", programs, targets);
  for_each_shape(shaped_table("sockets-chain-timeouts", "The socket chain with idle timeouts",
                              "Each event also pushes back its pair's 60 s timer. libae and "
                              "Redis's ae delete and create it; the raw loop has no timers. With "
                              "one active pair, each event pays for a whole iteration: readings "
                              "of the clock, in the loop and in `epoll_wait`, and a search for "
                              "the next deadline."),
                 "chain-timeouts", programs, targets);
}

void pollers() {
  const Table table{.id = "sockets-pollers",
                    .title = "select, poll and epoll",
                    .method =
                        "The chain with one active pair, on each of our pollers and on a bare loop "
                        "around its call. Our select stops at descriptor 1,023; the bare one hands "
                        "Linux a longer set.",
                    .unit = "ns an event",
                    .row_heading = "Pairs",
                    .plot = true};
  if (!wanted(table)) return;
  for (const int count : {10, 100, 400, 1000, 9000}) {
    std::vector<Program> programs;
    std::vector<Target> targets;
    for (const std::string call : {"select", "poll", "epoll"}) {
      programs.push_back(raw(call));
      if (call == "select" && count > 400) continue;
      programs.push_back(ours(call, call));
      targets.push_back({call, {raw(call).name}, within_a_tenth});
    }
    for (const char* scan : {"raw select", "raw poll"}) {
      targets.push_back({"raw epoll", {scan}, no_target});
    }
    const Pairs pairs{count};
    compare(table, with_commas(count), doing(pairs.order("chain", 1), programs), targets);
  }
}

void triggering() {
  const Program level = ours("level", "epoll");
  const Program edge = ours("edge", "edge");
  const Program draining = ours("edge to EAGAIN", "edge-eagain");
  for_each_shape(shaped_table("sockets-trigger", "Edge against level triggering",
                              "The chain on our epoll poller. An edge-triggered handler either "
                              "stops at a short read, or reads until `EAGAIN`."),
                 "chain", {level, edge, draining},
                 {{edge.name, {level.name}, no_target}, {draining.name, {level.name}, no_target}});
}

void lateness() {
  const Table table{"sockets-lateness", "How late a 100 ms timer fires",
                    "By the wall's time, on an idle loop and on one that the chain keeps busy. A "
                    "negative figure is a timer that fired early, as one that counts from a cached "
                    "time can.",
                    "µs", "Load"};
  if (!wanted(table)) return;
  const std::vector programs{our_cpp, our_libae, redis_ae, libev, libevent, libuv, asio};
  compare(table, "idle", doing({"lateness-idle", "1"}, programs));
  const Pairs pairs{1000};
  for (const int active : {100, 1000}) {
    compare(table, with_commas(active) + " active pairs",
            doing(pairs.order("lateness-busy", active), programs));
  }
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::chains();
    ae::bench::pollers();
    ae::bench::triggering();
    ae::bench::lateness();
  });
}
