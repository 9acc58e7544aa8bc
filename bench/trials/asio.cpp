// Asio, with no locks and no type-erased executor. It does its own reading, which saves it the
// epoll_ctl that a bare wait costs.
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/steady_timer.hpp>
#include <deque>

#include "bench/trials/workloads.hpp"

namespace ae::bench {
namespace {

class Asio {
 public:
  explicit Asio(std::size_t timers) {
    timers_.reserve(timers);
    while (timers_.size() < timers) timers_.emplace_back(context_);
  }

  void start(std::size_t timer, Millis delay) {
    timers_[timer].expires_after(delay);
    timers_[timer].async_wait([this](std::error_code cancelled) {
      if (!cancelled && --awaited == 0) quit();
    });
  }
  void stop(std::size_t timer) { timers_[timer].cancel(); }
  void restart(std::size_t timer, Millis delay) { start(timer, delay); }

  void watch(auto& link) { read(sockets_.emplace_back(context_, Protocol{}, link.fd), link); }

  void iterate() {
    context_.restart();
    context_.poll();
  }
  void run() {
    context_.restart();
    context_.run();
  }
  void quit() { context_.stop(); }

  std::size_t awaited = 0;

 private:
  using Executor = asio::io_context::executor_type;
  using Protocol = asio::local::stream_protocol;
  using Socket = asio::basic_stream_socket<Protocol, Executor>;
  using Timer = asio::steady_timer::rebind_executor<Executor>::other;

  void read(Socket& socket, auto& link) {
    socket.async_read_some(asio::buffer(buffer_), [&, this](std::error_code, std::size_t size) {
      require(size == 1, "one byte");
      link.pass_on();
      read(socket, link);
    });
  }

  asio::io_context context_{ASIO_CONCURRENCY_HINT_UNSAFE};
  std::vector<Timer> timers_;
  std::deque<Socket> sockets_;
  std::array<char, 16> buffer_{};
};

}  // namespace
}  // namespace ae::bench

int main(int argc, char** argv) {
  ae::bench::run_trial<ae::bench::Asio>(ae::bench::Order{{argv + 1, argv + argc}});
}
