// The floor: the least that a program can do around each readiness call. It keeps no timers.
// trial_raw CALL WORKLOAD...
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "bench/trials/workloads.hpp"

namespace ae::bench {
namespace {

// `Call` finds the ready links, by their numbers in order of adding.
template <class Call>
class Raw {
 public:
  using Link = typename Chain<Raw>::Link;

  explicit Raw(std::size_t /*timers*/) {}
  void start(std::size_t /*timer*/, Millis /*delay*/) {}
  void restart(std::size_t /*timer*/, Millis /*delay*/) {}

  void watch(const Link& link) {
    if (links_ == nullptr) links_ = &link;
    call_.add(link.fd, static_cast<std::size_t>(&link - links_));
  }

  void run() {
    for (running_ = true; running_;) {
      call_.wait([this](std::size_t number) { links_[number].on_readable(); });
    }
  }
  void quit() { running_ = false; }

 private:
  Call call_;
  const Link* links_ = nullptr;
  bool running_ = false;
};

struct Epoll {
  void add(int fd, std::size_t number) const {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = number}};
    require(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0, "to register");
  }

  void wait(auto serve) {
    const int count = epoll_wait(epoll, events.data(), set_size, -1);
    for (int i = 0; i < count; ++i) serve(events[static_cast<std::size_t>(i)].data.u64);
  }

  int epoll = epoll_create1(0);
  std::vector<epoll_event> events = std::vector<epoll_event>(set_size);
};

struct Poll {
  void add(int fd, std::size_t /*number*/) { entries.push_back({fd, POLLIN, 0}); }

  void wait(auto serve) {
    int left = poll(entries.data(), entries.size(), -1);
    for (std::size_t number = 0; left > 0; ++number) {
      if (entries[number].revents == 0) continue;
      serve(number);
      --left;
    }
  }

  std::vector<pollfd> entries;
};

// Linux reads a set of any length, so this one goes beyond FD_SETSIZE.
struct Select {
  using Word = unsigned long;
  static constexpr std::size_t word_bits = 8 * sizeof(Word);

  void add(int fd, std::size_t number) {
    const auto index = static_cast<std::size_t>(fd);
    numbers.resize(index + 1);
    numbers[index] = number;
    wanted.resize(index / word_bits + 1);
    wanted.back() |= Word{1} << (index % word_bits);
  }

  void wait(auto serve) {
    ready = wanted;
    auto* set = reinterpret_cast<fd_set*>(ready.data());
    require(select(static_cast<int>(numbers.size()), set, nullptr, nullptr, nullptr) > 0, "events");
    for (std::size_t word = 0; word < ready.size(); ++word) {
      for (Word left = ready[word]; left != 0; left &= left - 1) {
        serve(numbers[word * word_bits + static_cast<std::size_t>(std::countr_zero(left))]);
      }
    }
  }

  std::vector<Word> wanted;
  std::vector<Word> ready;
  std::vector<std::size_t> numbers;  // by descriptor, which are added in ascending order
};

double empty_iteration() {
  Epoll call;
  call.add(IdleLink{}.fd, 0);
  return nanoseconds_each(
      repeating([&](std::size_t) { epoll_wait(call.epoll, call.events.data(), 1, 0); }));
}

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  using namespace ae::bench;
  require(argc > 1, "a call");
  const std::string_view call = argv[1];
  const Order order{{argv + 2, argv + argc}};
  if (order.workload.starts_with("iterate")) report(empty_iteration());
  if (call == "epoll") run_chain<Raw<Epoll>>(order);
  if (call == "poll") run_chain<Raw<Poll>>(order);
  require(call == "select", "a known call");
  run_chain<Raw<Select>>(order);
}
