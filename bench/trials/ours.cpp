// Our loop through its C++ face: trial_ours VARIANT WORKLOAD...
#include "bench/trials/workloads.hpp"
#include "real_pollers/default_loop.hpp"
#include "real_pollers/poll.hpp"
#include "real_pollers/select.hpp"

namespace ae::bench {
namespace {

enum class Idiom : std::uint8_t {
  usual,
  classic,         // re-arms by cancelling and adding
  read_to_eagain,  // as edge triggering is usually taught
};

template <Poller P, Idiom idiom = Idiom::usual>
class Ours {
 public:
  explicit Ours(std::size_t timers) : ids_(timers) {}

  void start(std::size_t timer, Millis delay) {
    ids_[timer] = loop_.after(delay, [this] {
      if (--awaited == 0) quit();
    });
  }
  void stop(std::size_t timer) { loop_.cancel(ids_[timer]); }
  void restart(std::size_t timer, Millis delay) {
    if constexpr (idiom == Idiom::classic) {
      stop(timer);
      start(timer, delay);
    } else {
      require(loop_.reschedule(ids_[timer], delay), "a waiting timer");
    }
  }

  void watch(auto& link) {
    const auto serve = [&link](int fd, Mask) {
      if constexpr (idiom == Idiom::read_to_eagain) {
        for (std::array<char, 16> buffer; RealSystem::receive(fd, buffer);) continue;
        link.pass_on();
      } else {
        link.on_readable();
      }
    };
    loop_.watch(link.fd, Mask::readable, serve).or_throw("watching");
  }

  void iterate() { loop_.run_once(Run::events | Run::dont_wait).or_throw("iterating"); }
  void run() { loop_.run().or_throw("running"); }
  void quit() { loop_.stop(); }

  std::size_t awaited = 0;

 private:
  EventLoop<P, DefaultClock> loop_{real_system, set_size};
  std::vector<TimerId> ids_;
};

[[noreturn]] void run_variant(std::string_view variant, const Order& order) {
  using Level = EpollPoller<RealSystem>;
  using Edge = EpollPoller<RealSystem, Trigger::edge>;
  if (variant == "epoll") run_trial<Ours<Level>>(order);
  if (variant == "classic") run_trial<Ours<Level, Idiom::classic>>(order);
  if (variant == "edge") run_chain<Ours<Edge>>(order);
  if (variant == "edge-eagain") run_chain<Ours<Edge, Idiom::read_to_eagain>>(order);
  if (variant == "poll") run_chain<Ours<PollPoller<RealSystem>>>(order);
  require(variant == "select", "a known variant");
  run_chain<Ours<SelectPoller<RealSystem>>>(order);
}

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  ae::bench::require(argc > 1, "a variant");
  ae::bench::run_variant(argv[1], ae::bench::Order{{argv + 2, argv + argc}});
}
