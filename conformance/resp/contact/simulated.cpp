#include "conformance/resp/contact/simulated.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <system_error>

#include "sim_poller/spawn/session.hpp"
#include "sim_poller/spawn/stack.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_start = 60s;

// About what Linux lets a server write ahead on loopback, so that the two verdicts agree.
constexpr std::size_t loopback_buffer = 2'500'000;

// Redis by default forks for a snapshot after a minute. It cannot here, and then refuses writes.
constexpr Duration longest_life = 30s;

// One life of the server. Its links may outlast it.
class Life {
 public:
  Life(const std::vector<std::string>& command, std::uint64_t seed)
      : session_(seed, {}),
        server_(
            session_.spawn("it", command, {.may_close_twice = true, .second_processor = true})) {}

  sim::Session& session() { return session_; }

  bool run_until(const std::function<bool()>& is_done, Duration longest) {
    const bool done = session_.run_until(is_done, longest);
    if (!session_.has_failed()) return done;
    const sim::Failure failure = *session_.failure();
    using enum sim::Diagnosis;
    // Threads run one at a time here, so one that spins for another is no fault of the server's.
    const bool may_wait_for_a_thread = server_ != nullptr && server_->uses_threads();
    if (failure.diagnosis == died) return done;
    if (failure.diagnosis == endless_loop && !may_wait_for_a_thread) return done;
    throw std::runtime_error(
        "the server cannot be simulated: " + sim::with_source_lines(failure.message) +
        "\nUse --port with --start to judge it on real sockets");
  }

  // It begins with "it", and may go on with a stack and the server's last output.
  std::optional<std::string> ending() {
    if (const auto failure = session_.failure()) return failure->message;
    if (!server_->exit_status()) return std::nullopt;
    return fmt::format("it exits with status {}", *server_->exit_status());
  }

 private:
  sim::Session session_;
  sim::Executable* server_;  // null only if the session has failed
};

class SimulatedLink final : public Link {
 public:
  SimulatedLink(std::shared_ptr<Life> life, sim::Socket socket)
      : life_(std::move(life)), socket_(std::move(socket)) {
    SimulatedLink::narrow(loopback_buffer);
  }
  SimulatedLink(const SimulatedLink&) = delete;
  SimulatedLink& operator=(const SimulatedLink&) = delete;
  ~SimulatedLink() override { socket_.close(); }

  std::optional<std::size_t> send(std::string_view bytes) override {
    return moved(socket_.write(bytes));
  }

  std::optional<std::size_t> receive(std::span<char> room) override {
    const auto count = socket_.read(room);
    return count && *count == 0 ? std::nullopt : moved(count);
  }

  void half_close() override {
    static_cast<void>(kernel().shutdown(socket_.fd(), Shutdown::write));
  }
  void reset_on_close() override { socket_.reset(); }

  void narrow(std::size_t bytes) override {
    kernel().set_receive_buffer(socket_.fd(), bytes).or_throw("narrowing a connection");
  }

  bool wait(Interest interest, Patience longest) override {
    const Events wanted = when(interest.read, Events::in) | when(interest.write, Events::out);
    return life_->run_until([&] { return has(kernel().readiness(socket_.fd()), wanted); }, longest);
  }

 private:
  static std::optional<std::size_t> moved(Result<std::size_t> count) {
    if (count) return *count;
    return count.error() == would_block ? std::optional<std::size_t>{0} : std::nullopt;
  }

  sim::Kernel& kernel() { return life_->session().kernel(); }

  std::shared_ptr<Life> life_;
  sim::Socket socket_;
};

// "it is killed by SIGSEGV, in parse server.c:12, in main server.c:40".
std::string in_one_line(const std::string& ending) {
  const std::string text = sim::with_source_lines(ending);
  const std::vector<std::string_view> lines = sim::split(text, "\n");
  std::string line{lines.front()};
  constexpr int most_frames = 5;
  for (int number = 0; number < most_frames; ++number) {
    const std::string label = fmt::format("    #{} ", number);
    const auto frame =
        std::ranges::find_if(lines, [&](auto each) { return each.starts_with(label); });
    if (frame != lines.end()) line.append(", in ").append(frame->substr(label.size()));
  }
  return line;
}

class Simulated final : public Transport {
 public:
  Simulated(std::vector<std::string> command, std::uint16_t port, std::uint64_t seed)
      : command_(std::move(command)), port_(port), seed_(seed) {
    if (restart()) return;
    const std::string place = port == 0 ? "" : fmt::format(" on port {}", port);
    throw std::runtime_error(fmt::format(
        "the server does not come to listen{}: {}", place,
        sim::with_source_lines(life_->ending().value_or("it was given a simulated minute"))));
  }

  [[nodiscard]] std::string address() const override {
    return sim::printable(command_.front()) + ", simulated";
  }

  std::unique_ptr<Link> connect() override {
    return std::make_unique<SimulatedLink>(
        life_, life_->session().connect(address_).or_throw("connecting fails"));
  }

  bool settle() override {
    life_->run_until([] { return true; }, 1s);
    return true;
  }

  std::chrono::nanoseconds now() override { return earlier_lives_ + life_->session().elapsed(); }

  void sleep(Patience length) override {
    life_->run_until([] { return false; }, length);
  }

  std::optional<std::string> ending() override {
    const auto ending = life_->ending();
    if (!ending) return std::nullopt;
    const auto [known, is_new] =
        endings_.try_emplace(ending->substr(0, ending->find("\nIts last")));
    if (is_new) known->second = in_one_line(*ending).substr(std::string_view{"it "}.size());
    return known->second;
  }

  [[nodiscard]] bool owns_the_server() const override { return true; }
  [[nodiscard]] bool injects_faults() const override { return true; }
  bool is_due_for_restart() override { return life_->session().elapsed() > longest_life; }

  bool restart() override {
    if (life_) earlier_lives_ += life_->session().elapsed();
    life_.reset();
    life_ = std::make_shared<Life>(command_, seed_);
    return life_->run_until([this] { return find_listener(); }, longest_start);
  }

 private:
  bool find_listener() {
    for (const sim::Address& each : life_->session().kernel().listening_addresses()) {
      if (port_ != 0 && each.port != port_) continue;
      address_ = each;
      if (each.family == sim::Family::ipv4 && each.is_any())
        address_ = sim::Address::ipv4({each.port});
      if (each.family == sim::Family::ipv6 && each.is_any())
        address_ = sim::Address::ipv6(each.port);
      return true;
    }
    return false;
  }

  std::vector<std::string> command_;
  std::uint16_t port_;
  std::uint64_t seed_;
  std::shared_ptr<Life> life_;
  Duration earlier_lives_{};
  sim::Address address_;
  std::map<std::string, std::string> endings_;  // since finding source lines is slow
};

}  // namespace

std::unique_ptr<Transport> simulated(const std::vector<std::string>& command, std::uint16_t port,
                                     std::uint64_t seed) {
  return std::make_unique<Simulated>(command, port, seed);
}

}  // namespace ae::conformance
