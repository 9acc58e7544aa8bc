#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/resp/model.hpp"
#include "conformance/resp/replies.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/requests.hpp"
#include "resp/server/server.hpp"
#include "sim_poller/choices.hpp"

// What the two fuzzers of the server share. Their input is `seed|client|client...`: any text, which
// chooses the options and the faults, and then the bytes that each of up to four clients sends.
namespace ae::fuzz {

// One client's bytes, and what it is owed: worked out with no fragments, loop or other client.
class Conversation {
 public:
  static constexpr std::size_t most_output = 40'000;
  static constexpr std::size_t longest_select = std::string_view{"SELECT 0\r\n"}.size();

  // A database of its own makes a client's replies independent of how it interleaves with others.
  Conversation(std::size_t database, std::string_view bytes, const resp::RequestLimits& limits)
      : bytes_("SELECT " + std::to_string(database) + "\r\n" + std::string{bytes}) {
    conformance::ModelStore store;
    store.limits.input = limits;
    store.limits.output_bytes = most_output;
    resp::Connection connection{/*id=*/1};
    resp::Batch batch;
    connection.receive(bytes_, store, batch);
    state_ = connection.state();
    const std::string output = connection.output().take_all();
    const conformance::Replies replies = conformance::split_replies(output);
    replies_.reserve(replies.whole.size());
    for (const auto reply : replies.whole) replies_.emplace_back(reply);
    review(limits);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t replies_owed() const { return replies_.size(); }
  [[nodiscard]] bool is_too_long() const { return state_ == State::too_much_output; }
  [[nodiscard]] bool is_dropped() const { return !is_ended() && state_ != State::open; }
  [[nodiscard]] bool is_ended() const { return state_ == State::finished; }  // after its replies
  [[nodiscard]] bool meddles() const { return meddles_; }
  [[nodiscard]] bool follows_the_clock() const { return follows_the_clock_; }

  void expect_any_values() { std::ranges::fill(replies_, std::nullopt); }

  // What is wrong with all that the client has received, if anything.
  [[nodiscard]] std::optional<std::string> fault_in(std::string_view received,
                                                    bool may_be_cut) const {
    const conformance::Replies given = conformance::split_replies(received);
    if (given.malformed) return "a reply is malformed";
    if (given.whole.size() + (given.rest.empty() ? 0 : 1) > replies_.size()) {
      return "there are more replies than requests";
    }
    for (std::size_t i = 0; i < given.whole.size(); ++i) {
      if (replies_[i] && replies_[i] != given.whole[i]) {
        return "reply " + std::to_string(i + 1) + " differs from the unfragmented run's";
      }
    }
    if (given.whole.size() < replies_.size() && !may_be_cut) return "a request has no reply";
    return std::nullopt;
  }

 private:
  using State = resp::Session::State;

  // Holds the model to one reply for each request, and waives the values that it cannot know.
  void review(const resp::RequestLimits& limits) {
    std::size_t requests = 0;
    std::optional<std::size_t> up_to_quit;
    bool describes_the_server = false;
    const bool is_well_formed = visit_requests(bytes_, limits, [&](resp::Request words) {
      const std::size_t i = requests++;
      if (i == 0 || i >= replies_.size()) return;  // the first is our own SELECT
      const resp::Request name = words.first(1);
      const bool describes = has_any(name, {"info", "hello", "client", "config", "bgrewriteaof"});
      describes_the_server |= describes;
      follows_the_clock_ |= may_set_a_deadline(words);
      meddles_ |= has_any(name, {"select", "flushall"});
      if (resp::equals_ignoring_case(words.front(), "quit")) up_to_quit = requests;
      if (follows_the_clock_ || describes || (describes_the_server && has_any(name, {"exec"}))) {
        replies_[i].reset();
      }
    });
    const std::size_t expected = up_to_quit.value_or(requests + (is_well_formed ? 0 : 1));
    require(is_dropped() || replies_.size() == expected, "there is not one reply for each request");
  }

  std::string bytes_;
  State state_;
  std::vector<std::optional<std::string>> replies_;  // nothing where any one reply will do
  bool meddles_ = false;                             // with other clients' databases
  bool follows_the_clock_ = false;
};

inline constexpr std::size_t few_request_bytes = 300;

struct Meeting {
  std::uint64_t seed = 0;
  resp::ServerOptions options{.endpoint = {.port = 0}};
  std::vector<Conversation> clients{};
};

// Nothing if the replies would be so long as to slow the search.
inline std::optional<Meeting> meeting_from(std::string_view input) {
  const std::string text = expanded(input, longest_expansion);
  std::string_view rest = text;
  const auto take_section = [&] {
    const std::string_view section = rest.substr(0, rest.find('|'));
    rest.remove_prefix(std::min(rest.size(), section.size() + 1));
    return section;
  };

  Meeting meeting{.seed = seed_from(take_section())};
  sim::Choices choose{meeting.seed};
  meeting.options.hash_seed = meeting.seed;
  resp::ClientLimits& limits = meeting.options.limits;
  limits.pause_above = choose.among<std::size_t>({0, 10, 200, limits.pause_above});
  if (choose.one_in(4)) limits.input.bulk_bytes = 100;
  // Held requests count against this limit, and how many are held depends on timing.
  if (limits.pause_above > Conversation::most_output && choose.one_in(2)) {
    limits.input.request_bytes = few_request_bytes;
  }
  if (choose.one_in(2)) limits.share_above = 0;

  constexpr std::size_t most_clients = 4;
  auto& clients = meeting.clients;
  clients.reserve(most_clients);
  while (!rest.empty() && clients.size() < most_clients) {
    if (clients.emplace_back(clients.size(), take_section(), limits.input).is_too_long()) return {};
  }
  // One read can take all that a client sends, as with the usual buffer, which is dear under ASan.
  meeting.options.read_bytes = text.size() + Conversation::longest_select;
  if (clients.size() > 1 && std::ranges::any_of(clients, &Conversation::meddles)) {
    for (Conversation& client : clients) client.expect_any_values();
  }
  return meeting;
}

// Counts the whole replies in a stream that only grows, without reading any of them twice.
class ReplyCounter {
 public:
  std::size_t count_in(std::string_view received) {
    for (const auto reply : conformance::split_replies(received.substr(counted_bytes_)).whole) {
      counted_bytes_ += reply.size();
      ++count_;
    }
    return count_;
  }

 private:
  std::size_t counted_bytes_ = 0;
  std::size_t count_ = 0;
};

}  // namespace ae::fuzz
