#include "conformance/resp/contact/server_under_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/contact/performance.hpp"
#include "conformance/resp/streams.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {

using namespace std::chrono_literals;

ServerUnderTest::ServerUnderTest(Transport& transport, Access access, Patience timeout)
    : transport_(transport),
      access_(std::move(access)),
      timeout_(timeout),
      long_patience_(std::max<Patience>(10 * timeout, 3s)),
      next_mark_(access_.first_mark) {
  control_ = connect(largest_size);
  ping(long_patience_);
}

std::optional<std::string> ServerUnderTest::ask(Client& client, const Words& command,
                                                Patience patience,
                                                const std::function<void()>& meanwhile) {
  const std::string request = as_multibulk(command);
  std::string_view unsent = request;
  // Waits are counted and not timed, so that a pause of the whole machine is not the server's.
  constexpr Patience slice = 20ms;
  auto silences_left = patience / slice;
  int reads_left = 1000;
  while (client.replies() == 0 && !client.is_over()) {
    if (silences_left == 0 || reads_left == 0) return std::nullopt;
    client.send(unsent);
    if (client.link().wait({.read = true, .write = !unsent.empty()}, slice)) {
      --reads_left;
      client.receive();
    } else {
      --silences_left;
      if (meanwhile) meanwhile();
    }
  }
  std::string reply = client.take().bytes;
  return reply.empty() ? std::nullopt : std::optional{std::move(reply)};
}

Client ServerUnderTest::connect(std::size_t most_received) {
  std::unique_ptr<Link> link;
  try {
    link = transport_.connect();
  } catch (const std::system_error& error) {
    throw Unresponsive(error.what());
  }
  Client client{std::move(link), most_received};
  if (access_.password.empty()) return client;

  Words command{"AUTH", access_.password};
  if (!access_.user.empty()) command.insert(command.begin() + 1, access_.user);
  const auto reply = ask(client, command, long_patience_);
  if (reply == "+OK\r\n") return client;
  if (!reply) throw Unresponsive("it does not answer AUTH");
  // The rest of an error may repeat the password.
  const std::string code = reply->substr(0, std::min(reply->find_first_of(" \r"), {12}));
  const bool is_padded = access_.password.find_first_of(" \t") == 0 ||
                         access_.password.find_last_of(" \t") == access_.password.size() - 1;
  throw Unresponsive("it answers AUTH with " + sim::in_quotes(code) +
                     (is_padded ? " to a password that begins or ends with white space" : ""));
}

void ServerUnderTest::ping(Patience patience, const std::function<void()>& meanwhile) {
  const auto reply = ask(*control_, {"PING"}, patience, meanwhile);
  if (reply == "+PONG\r\n") return;
  if (reply)
    throw Unresponsive("it answers PING, on a connection that sends nothing else, with " +
                       sim::in_quotes(*reply));
  throw Unresponsive(
      control_->is_over()
          ? "it drops a connection that sends only PING"
          : fmt::format("a connection that sends only PING gets no reply for {} s", patience / 1s));
}

// An event loop that answers this has also seen whatever reached it earlier on other connections.
// So pieces arrive in reads of their own, and silence means something, without any sleeping.
void ServerUnderTest::catch_up(const std::function<void()>& meanwhile) {
  if (!transport_.settle()) ping(long_patience_, meanwhile);
}

// On a connection of its own, since a server may fail on a key again when it is to delete it.
bool ServerUnderTest::tidy(const std::vector<Words>& commands) {
  bool is_done = true;
  for (const Words& command : commands) {
    if (!janitor_ || janitor_->is_over()) janitor_ = connect(largest_size);
    if (ask(*janitor_, command, long_patience_)) continue;
    const bool is_silent = !janitor_->is_over();
    janitor_.reset();
    is_done = false;
    if (is_silent) break;  // each of the rest would cost as long
  }
  return is_done;
}

Observation ServerUnderTest::play(const Case& one, Patience patience) {
  if (transport_.is_due_for_restart() && !(transport_.restart() && revive())) {
    throw Unresponsive("it does not start a second time");
  }
  Words marks;
  std::vector<Words> removals;
  const std::vector<Words> blank_removals =
      deletes_ && flush_.empty() ? removal_of_keys(one.requests) : std::vector<Words>{};
  while (marks.size() < one.connections) {
    marks.push_back(fmt::format("{{rc{:02x}}}{:08x}", slot_, next_mark_++));
    for (Words command : blank_removals) {
      replace_marks(command.back(), blank_mark, marks.back());
      removals.push_back(std::move(command));
    }
  }
  if (!flush_.empty()) removals = {{flush_}};

  Observation seen;
  bool is_tidy = false;
  try {
    const auto began = transport_.now();
    seen = perform(one, marks, patience, *this);
    seen.elapsed = transport_.now() - began;
    // The second try is for a connection that was closed for being idle.
    is_tidy = tidy(removals) || tidy(removals);
    ping(long_patience_);
  } catch (const Unresponsive& reason) {
    const auto ending = transport_.ending();
    seen.death = ending ? "it " + *ending : reason.what();
  }
  const bool was_cut_short = std::ranges::any_of(
      seen.answers, [&](const Answer& answer) { return answer.closed && !one.expected.closed; });
  if (!is_tidy || seen.timed_out || was_cut_short) {
    stragglers_.insert(stragglers_.end(), removals.begin(), removals.end());
  }
  return seen;
}

void ServerUnderTest::remove_stragglers() {
  if (!flush_.empty() && !stragglers_.empty()) stragglers_ = {{flush_}};
  try {
    tidy(stragglers_);
    stragglers_.clear();
  } catch (const Unresponsive&) {
    return;  // they are kept for when it is back
  }
}

bool ServerUnderTest::reconnect(Patience patience) {
  try {
    control_ = connect(largest_size);
    ping(patience);
    return true;
  } catch (const Unresponsive&) {
    return false;
  }
}

bool ServerUnderTest::revive() {
  control_.reset();
  janitor_.reset();
  // It may have been held up by the case's connections alone, and they are closed now.
  if (!reconnect(timeout_) && !(transport_.restart() && reconnect(long_patience_))) return false;
  remove_stragglers();
  return true;
}

}  // namespace ae::conformance
