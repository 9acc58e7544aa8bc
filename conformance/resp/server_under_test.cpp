#include "conformance/resp/server_under_test.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/clauses.hpp"
#include "conformance/resp/replies.hpp"
#include "conformance/resp/streams.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using sim::in_quotes;

// Far more than any case is owed, so that a server that never stops cannot fill our memory.
constexpr std::size_t most_received = std::size_t{8} << 20U;

// Without arguments, and on an empty database, none of these does anything lasting.
constexpr std::array optional_commands{
    "APPEND",    "DECR", "DECRBY", "DEL",    "DISCARD", "EXEC",  "EXISTS",  "EXPIRE",
    "HELLO",     "INCR", "INCRBY", "MGET",   "MSET",    "MULTI", "PERSIST", "PEXPIRE",
    "PEXPIREAT", "PTTL", "QUIT",   "SELECT", "STRLEN",  "TTL",   "TYPE"};

// The value of one field of a reply to INFO.
std::string field(std::string_view info, const std::string& name) {
  const std::size_t at = info.find("\n" + name + ":");
  if (at == std::string_view::npos) return {};
  info.remove_prefix(at + name.size() + 2);
  const auto* end =
      std::ranges::find_if_not(info, [](char byte) { return byte > ' ' && byte <= '~'; });
  return {info.begin(), end};
}

}  // namespace

Connection::Connection(std::uint16_t port, Patience patience)
    : socket_(own(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const timeval limit_on_connect{.tv_sec = patience / 1s, .tv_usec = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &limit_on_connect, sizeof limit_on_connect);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  while (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == EINTR) continue;
    throw Unresponsive("connecting fails: " + std::generic_category().message(errno));
  }
}

bool Connection::wait_for(short events, Patience patience) {
  pollfd watched{.fd = socket_.get(), .events = events, .revents = 0};
  int ready = 0;
  while ((ready = poll(&watched, 1, static_cast<int>(patience.count()))) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

bool Connection::send(std::string_view bytes, Patience patience) {
  while (!bytes.empty() && !received.closed && received.bytes.size() < most_received) {
    const auto sent =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN && wait_for(POLLIN | POLLOUT, patience)) {
      receive(0ms);
    } else {
      break;
    }
  }
  return bytes.empty();
}

bool Connection::receive(Patience patience) {
  if (received.closed || received.bytes.size() >= most_received) return false;
  if (!wait_for(POLLIN, patience)) return false;
  std::array<char, 65'536> buffer;
  const auto size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  // A server that closes with input unread ends with a reset.
  received.closed = size <= 0;
  if (size > 0) received.bytes.append(buffer.data(), static_cast<std::size_t>(size));
  return true;
}

ServerUnderTest::ServerUnderTest(std::uint16_t port, Patience patience, bool disposable)
    : port_(port),
      address_(fmt::format("127.0.0.1:{}", port)),
      long_patience_(std::max<Patience>(patience, 10s)),
      control_(port, long_patience_),
      disposable_(disposable),
      marks_(std::random_device{}()) {
  expect(control_, "PING", "+PONG\r\n");
  if (disposable_) expect(control_, "FLUSHALL", "+OK\r\n");
  look_for_keys();
  find_missing_commands();

  const std::string info = ask(control_, {"INFO", "server"});
  for (const char* maker : {"redis", "valkey"}) {
    const std::string number = field(info, fmt::format("{}_version", maker));
    if (!number.empty()) version_ = fmt::format("{}_version {:.32}", maker, number);
  }
  if (const std::string name = field(info, "server_name"); !name.empty()) {
    version_ = fmt::format("{:.32}{}{}", name, version_.empty() ? "" : ", ", version_);
  }
}

std::string ServerUnderTest::ask(Connection& connection,
                                 const std::vector<std::string>& command) const {
  connection.send(as_multibulk(command), long_patience_);
  std::string& bytes = connection.received.bytes;
  do {
    const Replies replies = split_replies(bytes);
    if (!replies.whole.empty() || replies.malformed) return std::exchange(bytes, {});
  } while (connection.receive(long_patience_));
  throw Unresponsive(
      connection.received.closed
          ? fmt::format("it closes a connection in place of answering {}", command.front())
          : fmt::format("it has not answered {} in {} s", command.front(), long_patience_ / 1s));
}

void ServerUnderTest::expect(Connection& connection, const std::string& command,
                             std::string_view reply) const {
  const std::string actual = ask(connection, {command});
  if (actual != reply) {
    throw Unresponsive(fmt::format("it answers {} with {}", command, in_quotes(actual)));
  }
}

void ServerUnderTest::look_for_keys() {
  if (disposable_) return;
  const auto stop = [this](std::string_view where) {
    return Stopped(fmt::format("{} holds data {}, which was left as it is", address_, where));
  };
  Connection connection{port_, long_patience_};
  const std::string keyspace = ask(connection, {"INFO", "keyspace"});
  constexpr int most_databases = 1024;
  std::string selected = "+OK\r\n";
  for (int database = 0; database < most_databases && selected == "+OK\r\n"; ++database) {
    const std::string size = ask(connection, {"DBSIZE"});
    if (size.starts_with(':') && size != ":0\r\n")
      throw stop(fmt::format("in database {}", database));
    selected = ask(connection, {"SELECT", std::to_string(database + 1)});
  }
  for (std::size_t at = 0; (at = keyspace.find(":keys=", at)) != std::string::npos; ++at) {
    if (keyspace.compare(at, 7, ":keys=0") != 0) throw stop("by the word of INFO");
  }
}

bool ServerUnderTest::can_take(std::string_view requests) const {
  return std::ranges::all_of(requests_in(requests), [this](const Request& request) {
    return !missing_.contains(request.command()) && (disposable_ || marked(request));
  });
}

void ServerUnderTest::find_missing_commands() {
  for (const char* name : optional_commands) {
    Connection connection{port_, long_patience_};
    const std::string reply = absl::AsciiStrToLower(ask(connection, {name}));
    if (reply.starts_with("-err unknown command")) missing_.insert(name);
  }
}

// An event loop that answers this has also seen whatever reached it earlier on other connections.
// So pieces arrive in reads of their own, and silence means something, without any sleeping.
void ServerUnderTest::let_it_catch_up() { expect(control_, "PING", "+PONG\r\n"); }

// The wait begins once the earlier requests are answered, so a slow server only gets a longer one.
void ServerUnderTest::pause(Connection& connection, const Case& one) {
  const std::size_t owed = commands_in_order(one.send.substr(0, one.pause.at)).size();
  while (split_replies(connection.received.bytes).whole.size() < owed) {
    if (!connection.receive(long_patience_)) break;
  }
  std::this_thread::sleep_for(one.pause.length);
  let_it_catch_up();
}

Answer ServerUnderTest::run(const Case& one, Patience patience) {
  if (disposable_) {
    Answer answer = play(one, patience);
    expect(control_, "FLUSHALL", "+OK\r\n");
    return answer;
  }
  Case sent = one;
  sent.send.clear();
  std::vector<Request> requests = requests_in(one.send);
  std::size_t at = 0;
  for (Request& request : requests) {
    if (one.pauses() && at <= one.pause.at) sent.pause.at = sent.send.size() + one.pause.at - at;
    at += request.bytes.size();
    request = marked(request).value();
    sent.send += request.bytes;
  }
  const std::string mark = fmt::format("{{rc00}}{:08x}", ++marks_);
  absl::StrReplaceAll({{std::string{blank_mark}, mark}}, &sent.send);
  Answer answer = play(sent, patience);
  for (Words& command : removal_of_keys(requests)) {
    absl::StrReplaceAll({{std::string{blank_mark}, mark}}, &command.back());
    ask(control_, command);
  }
  return answer;
}

Answer ServerUnderTest::play(const Case& one, Patience patience) {
  Answer answer;
  {
    Connection connection{port_, long_patience_};
    let_it_catch_up();  // or it might accept late, and read the first two pieces as one
    for (const std::string_view piece : one.pieces()) {
      if (one.pauses_before(piece)) pause(connection, one);
      if (!connection.send(piece, patience)) break;
      let_it_catch_up();
    }
    const std::size_t owed = split_replies(one.expected.bytes).whole.size();
    const auto is_complete = [&] {
      const Replies replies = split_replies(connection.received.bytes);
      return replies.malformed || (replies.whole.size() >= owed && !one.expected.closed);
    };
    while (!is_complete() && connection.receive(patience)) continue;
    // For anything extra; and so that a pause of the whole server does not pass for a stall.
    // Twice, because one iteration's replies leave in any order.
    do {
      let_it_catch_up();
      let_it_catch_up();
    } while (connection.receive(0ms));
    answer = std::move(connection.received);
  }
  return answer;
}

}  // namespace ae::conformance
