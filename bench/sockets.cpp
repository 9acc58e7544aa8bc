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

struct Shape {
  int pairs;
  int active;
};

// The differences are as small as the noise, so there are more samples.
Table chain_table(std::string id, std::string title, std::string method) {
  return {.id = std::move(id),
          .title = std::move(title),
          .method = std::move(method),
          .unit = "ns an event",
          .row_heading = "Pairs",
          .samples_a_round = 3};
}

std::string name_of(Shape shape) {
  return fmt::format("{} of {} active", shape.active, with_commas(shape.pairs));
}

void chains() {
  const Table table = chain_table(
      "sockets-chain", "Serving sockets",
      "Each event reads a byte from a Unix socket pair and writes it to the next. With timeouts, "
      "it "
      "also pushes back its pair's 60 s timer, which libae and Redis's ae do by deleting and "
      "creating it. The raw loop calls `epoll_wait` and keeps no timers. With one active pair, "
      "each "
      "event pays for a whole iteration.");
  if (!wanted(table)) return;
  Words peers = other_libraries;
  peers.push_back(redis_ae.name);
  const Program floor = raw("epoll");
  const std::vector programs{our_cpp, our_libae, floor, redis_ae, libev, libevent, libuv, asio};
  const std::vector<Ratio> ratios{{our_cpp.name, {floor.name}}, {our_cpp.name, peers}};
  for (const Shape shape : {Shape{100, 1}, {100, 100}, {9000, 1}, {9000, 100}}) {
    const Pairs pairs{shape.pairs};
    compare(table, name_of(shape), doing(pairs.order("chain", shape.active), programs), ratios);
    compare(table, name_of(shape) + ", with timeouts",
            doing(pairs.order("chain-timeouts", shape.active), programs), ratios);
  }
}

void pollers() {
  const Table table{.id = "sockets-pollers",
                    .title = "select, poll and epoll",
                    .method =
                        "The same work with one active pair, on each of our pollers and on a raw "
                        "loop around its call. Our select stops at descriptor 1,023; the raw one "
                        "hands Linux a longer set.",
                    .unit = "ns an event",
                    .row_heading = "Pairs",
                    .plot = true};
  if (!wanted(table)) return;
  for (const int count : {10, 100, 400, 1000, 9000}) {
    std::vector<Program> programs;
    for (const std::string call : {"select", "poll", "epoll"}) {
      if (call != "select" || count <= 400) programs.push_back(ours(call, call));
      programs.push_back(raw(call));
    }
    const Pairs pairs{count};
    compare(table, with_commas(count), doing(pairs.order("chain", 1), programs),
            {{"epoll", {"poll"}}});
  }
}

void triggering() {
  const Table table = chain_table("sockets-trigger", "Edge and level triggering",
                                  "The same work on our epoll poller. An edge-triggered handler "
                                  "either stops at a short read, or reads until `EAGAIN`.");
  if (!wanted(table)) return;
  const Program level = ours("level", "epoll");
  const Program edge = ours("edge", "edge");
  const Program draining = ours("edge to EAGAIN", "edge-eagain");
  for (const Shape shape : {Shape{1000, 1}, {1000, 100}}) {
    const Pairs pairs{shape.pairs};
    compare(table, name_of(shape),
            doing(pairs.order("chain", shape.active), {level, edge, draining}),
            {{edge.name, {level.name}}, {draining.name, {level.name}}});
  }
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::chains();
    ae::bench::pollers();
    ae::bench::triggering();
  });
}
