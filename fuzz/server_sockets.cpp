// The server and up to four clients on loopback TCP, through the real poller that the input's seed
// chooses. One thread plays every part, so the server reads exactly the pieces that are sent.
#include <array>
#include <bitset>
#include <chrono>

#include "fuzz/conversations.hpp"
#include "real_pollers/pollers.hpp"
#include "real_pollers/real_environment.hpp"

namespace ae::fuzz {
namespace {

using namespace std::chrono_literals;
using sim::Choices;

class Client {
 public:
  Client(const Conversation& talk, std::uint16_t port, Choices& choose)
      : talk_(&talk),
        socket_(real_system, real_system.connect({port}).or_throw("connect")),
        unsent_(talk.bytes()),
        longest_piece_(choose.among<std::size_t>({2, 16, 200, 20'000}) + unsent_.size() / 8),
        half_closes_(choose.one_in(64)) {
    real_system.set_no_delay(socket_.get()).or_throw("TCP_NODELAY");
    // An orderly close keeps a port for a minute, and a campaign would use them all up. So
    // half-closes are rare here, and the others end with a reset.
    const linger abortive{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
  }

  void send_a_piece(Choices& choose) {
    if (unsent_.empty()) return;
    const auto sent =
        real_system.send(socket_.get(), unsent_.substr(0, 1 + choose.below(longest_piece_)));
    if (sent.error() == std::errc::operation_would_block) return;
    unsent_.remove_prefix(sent ? *sent : unsent_.size());
    if (unsent_.empty() && half_closes_) {
      static_cast<void>(real_system.shutdown(socket_.get(), Shutdown::write));
    }
  }

  void receive() {
    std::array<char, 4096> buffer;
    while (!ended_) {
      const auto count = real_system.receive(socket_.get(), buffer);
      if (count.error() == std::errc::operation_would_block) return;
      ended_ = !count || *count == 0;
      if (!ended_) received_.append(buffer.data(), *count);
    }
  }

  bool is_waiting() {
    if (ended_) return false;
    return !unsent_.empty() || expects_the_end() ||
           counter_.count_in(received_) < talk_->replies_owed();
  }

  void judge(const std::string& poller) const {
    const auto fault = talk_->fault_in(received_, talk_->is_dropped());
    if (fault) fail("with " + poller + ", " + *fault);
    require(!ended_ || expects_the_end(), "with " + poller + ", a client is cut off for no reason");
  }

 private:
  [[nodiscard]] bool expects_the_end() const {
    return half_closes_ || talk_->is_ended() || talk_->is_dropped();
  }

  const Conversation* talk_;
  Descriptor<RealSystem> socket_;
  std::string_view unsent_;
  std::size_t longest_piece_;  // a piece is dear here, so trickling is left to the simulator
  bool half_closes_;
  std::string received_;
  ReplyCounter counter_;
  bool ended_ = false;
};

// Takes turns while `goes_on`. Rounds are counted as well as time, so a pause is not a stall.
void take_turns(const auto& turn, const auto& goes_on, const std::string& stall) {
  constexpr int rounds_that_any_input_needs = 10'000;
  const Instant deadline = real_system.monotonic_time() + 10s;
  for (int round = 0; goes_on(); ++round) {
    require(round < rounds_that_any_input_needs || real_system.monotonic_time() < deadline, stall);
    turn();
  }
}

void hold(const Meeting& meeting, Environment& environment) {
  const std::string poller = environment.poller_name();
  const resp::Server server{environment, meeting.options};
  const auto serve = [&] {
    environment.loop().run_once(Run::everything | Run::dont_wait).or_throw("polling");
  };

  Choices choose{~meeting.seed};
  std::vector<Client> clients;
  for (const Conversation& talk : meeting.clients)
    clients.emplace_back(talk, server.port(), choose);
  const auto round = [&] {
    for (Client& client : clients) client.send_a_piece(choose);
    serve();
    for (Client& client : clients) client.receive();
  };
  take_turns(
      round, [&] { return std::ranges::any_of(clients, &Client::is_waiting); },
      "with " + poller + ", the server stalls");
  round();  // for anything extra
  for (const Client& client : clients) client.judge(poller);

  clients.clear();
  take_turns(
      serve, [&] { return server.store().status.clients > 0; },
      "with " + poller + ", the server keeps a client that has gone");
}

std::bitset<64> open_descriptors() {
  std::bitset<64> open;
  std::array<pollfd, open.size()> all{};
  for (int fd = 0; pollfd& one : all) one.fd = fd++;
  real_system.poll(all, 0).or_throw("poll");
  for (std::size_t fd = 0; fd < all.size(); ++fd) open[fd] = (all[fd].revents & POLLNVAL) == 0;
  return open;
}

}  // namespace

void test_one(std::string_view input) {
  const std::optional<Meeting> meeting = meeting_from(input);
  if (!meeting) return;
  const auto before = open_descriptors();
  const auto pollers = poller_names<RealSystem>();
  with_poller<RealSystem>(pollers[meeting->seed % pollers.size()], [&]<class P>() {
    RealEnvironment<P> environment;
    hold(*meeting, environment);
  });
  require(open_descriptors() == before, "a descriptor has leaked");
}

}  // namespace ae::fuzz
