#include "resp/server/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <stdexcept>
#include <utility>

namespace ae::resp {
namespace {

using namespace std::chrono_literals;
using State = Session::State;

constexpr int ticks_a_second = 10;
constexpr auto tick = 1000ms / ticks_a_second;
constexpr int backlog = 4096;
constexpr int accepts_a_turn = 1000;
constexpr std::size_t keys_a_slice = 1000;
constexpr std::size_t most_spare_buffers = 128;
constexpr std::size_t largest_spare_buffer = std::size_t{64} << 10U;

// Closing with input unread resets the connection, which can destroy the last reply on its way. So
// after QUIT or a protocol error we end our side, and give the client this long to end its own.
constexpr auto linger = 2s;

bool is_transient(std::errc error) {
  return error == would_block || error == std::errc::interrupted;
}

// The error belongs to one connection, which has gone, and the next may be accepted at once. These
// are the ones that Linux's accept(2) says to retry.
bool is_lost_connection(std::errc error) {
  constexpr std::array errors{ECONNABORTED, ENETDOWN,     EPROTO,     ENOPROTOOPT, EHOSTDOWN,
                              ENONET,       EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH, ETIMEDOUT};
  return std::ranges::contains(errors, static_cast<int>(error));
}

std::string text_of(std::errc error) { return std::make_error_code(error).message(); }

}  // namespace

// ---- Starting and stopping ----------------------------------------------------------------------

Server::Server(Environment& environment, ServerOptions options)
    : environment_(environment),
      loop_(environment.loop()),
      options_(std::move(options)),
      store_(options_.hash_seed),
      reclaimer_(store_, options_.owns_process),
      input_(std::make_unique_for_overwrite<char[]>(options_.read_bytes)) {
  listen();
  store_.now = wall_time();
  if (options_.append_only_file) {
    file_.emplace(environment_, *options_.append_only_file, store_,
                  FileOptions{options_.compaction, options_.log, options_.owns_process});
    reclaimer_.note_peak(store_.status.file_bytes);
  }
  store_.limits = options_.limits;
  describe_settings();
  spare_buffers_.reserve(most_spare_buffers);

  loop_.watch(listener_.get(), Mask::readable, on_connection_).or_throw("watching the listener");
  loop_.before_sleep([this] { before_sleep(); });
  expiry_timer_ = loop_.add_timer(tick, [this](TimerId) { return expire_keys(); });
  upkeep_timer_ = loop_.every(tick, [this] { look_around(); });
}

Server::~Server() {
  loop_.cancel(expiry_timer_);
  loop_.cancel(upkeep_timer_);
  loop_.before_sleep({});
  loop_.set_dont_wait(false);
  loop_.unwatch(listener_.get());
  for (const auto& client : clients_) {
    if (client) loop_.unwatch(client->fd());
  }
}

void Server::finish() {
  before_sleep();
  if (file_) file_->keep_in_place();
}

void Server::listen() {
  const auto fd = environment_.listen(options_.endpoint, backlog);
  if (!fd) {
    throw std::runtime_error(fmt::format("cannot listen on port {}: {}. Choose another with --port",
                                         options_.endpoint.port, text_of(fd.error())));
  }
  listener_ = {environment_, *fd};
  environment_.set_no_delay(*fd).or_throw("TCP_NODELAY");  // which connections inherit
  store_.status.port = environment_.local_port(*fd).or_throw("getsockname");
}

void Server::describe_settings() {
  const ClientLimits& limits = options_.limits;
  Status& status = store_.status;
  status.started = store_.now;
  status.commands = 0;
  status.poller = environment_.poller_name();
  status.settings = {
      {"appendfsync", "always"},
      {"appendonly", file_ ? "yes" : "no"},
      {"auto-aof-rewrite-min-size", std::to_string(options_.compaction.min_bytes)},
      {"auto-aof-rewrite-percentage", std::to_string(options_.compaction.percentage)},
      {"client-output-buffer-limit", fmt::format("normal {} 0 0", limits.output_bytes)},
      {"client-query-buffer-limit", std::to_string(limits.input.request_bytes)},
      {"databases", std::to_string(Store::database_count)},
      {"hz", std::to_string(ticks_a_second)},
      {"maxclients", std::to_string(options_.max_clients)},
      {"maxmemory-clients", std::to_string(limits.total_bytes)},
      {"port", std::to_string(port())},
      {"proto-max-bulk-len", std::to_string(limits.input.bulk_bytes)},
      {"save", ""},
      {"timeout", std::to_string(options_.idle_timeout.count())},
  };
}

// ---- A client's life ----------------------------------------------------------------------------

void Server::accept_clients() {
  for (int turn = 0; turn < accepts_a_turn; ++turn) {
    const auto fd = environment_.accept(listener_.get());
    if (fd) {
      admit({environment_, *fd});
    } else if (is_transient(fd.error())) {
      return;
    } else if (!is_lost_connection(fd.error())) {
      // The listener stays readable, so the loop would spin. The next tick watches it again.
      loop_.unwatch(listener_.get());
      return log_seldom(warned_of_accept_, fmt::format("New clients are waiting, because accept "
                                                       "fails: {}. See `ulimit -n`",
                                                       text_of(fd.error())));
    }
  }
}

void Server::admit(Descriptor<Environment> socket) try {
  Status& status = store_.status;
  const int fd = socket.get();
  if (fd >= std::ssize(clients_)) clients_.resize(static_cast<std::size_t>(fd) + 1);
  if (awaiting_reply_.capacity() < clients_.size()) awaiting_reply_.reserve(clients_.capacity());
  auto client = std::make_unique<Client>(
      Client{.socket = std::move(socket),
             .connection = Connection{static_cast<std::int64_t>(status.accepted) + 1},
             .last_active = loop_.now()});

  // With select, `watch` refuses descriptors from 1024 up.
  if (status.clients >= options_.max_clients || !loop_.watch(fd, Mask::readable, on_readable_)) {
    ++status.rejected;
    static_cast<void>(environment_.send(fd, "-ERR max number of clients reached\r\n"));
    return;
  }
  slot(fd) = std::move(client);
  ++status.accepted;
  ++status.clients;
} catch (const std::bad_alloc&) {
  ++store_.status.rejected;
}

// A client that has left is like one that has only ended its input: what it sent is still run.
void Server::read_from(Client& client) {
  Connection& connection = client.connection;
  const std::span<char> input = connection.place_for_input({input_.get(), options_.read_bytes});
  const auto count = environment_.receive(client.fd(), input);
  if (is_transient(count.error())) return count_memory(client);
  if (!count || *count == 0) {
    client.input_ended = true;
    loop_.unwatch(client.fd(), Mask::readable);
  } else if (connection.state() == State::open) {
    client.last_active = loop_.now();
    store_.now = wall_time();
    lend_buffer(connection.output().tail());
    connection.receive({input.data(), *count}, store_, batch_);
    if (drop_if_at_fault(client)) return;
  }
  if (!has(loop_.watched(client.fd()), Mask::writable)) awaiting_reply_.push_back(client.fd());
  count_memory(client);
  drop_largest_clients();
}

// The compaction comes before the replies, so that a FLUSHALL which leaves little data has left a
// small file by the time it is acknowledged.
void Server::before_sleep() {
  if (file_) file_->commit();
  const bool is_compacting = file_ && file_->compact_some();
  for (const int fd : awaiting_reply_) {
    if (Client* client = slot(fd).get()) {
      send_output(*client);
      settle(*client);
    }
  }
  awaiting_reply_.clear();
  const bool is_reclaiming = reclaimer_.reclaim_some();
  loop_.set_dont_wait(is_compacting || is_reclaiming);
}

// All that it sends has been synced: it runs before this iteration's read, and resumes held
// requests only after sending.
void Server::write_to(Client& client) {
  send_output(client);
  if (client.connection.holds_requests()) {
    store_.now = wall_time();
    client.connection.resume(store_);
    if (drop_if_at_fault(client)) return;
  }
  settle(client);
  drop_largest_clients();
}

void Server::send_output(Client& client) {
  Output& output = client.connection.output();
  while (!output.empty() && !client.output_ended) {
    const std::string_view bytes = output.front();
    const auto count = environment_.send(client.fd(), bytes);
    if (is_transient(count.error())) return;
    if (!count) {
      end_output(client);
      break;
    }
    output.remove_prefix(*count);
    client.last_active = loop_.now();
    if (*count < bytes.size()) return;
  }
  for (; !output.empty(); output.remove_prefix(output.front().size())) {
    client.last_active = loop_.now();  // its requests are still being run
  }
}

void Server::end_output(Client& client) {
  if (std::exchange(client.output_ended, true)) return;
  static_cast<void>(environment_.shutdown(client.fd(), Shutdown::write));  // it may have gone
}

// Decides what a client waits for, once it has been sent all that it will take.
void Server::settle(Client& client) {
  Connection& connection = client.connection;
  const bool watched = has(loop_.watched(client.fd()), Mask::writable);
  if (!connection.output().empty() || connection.holds_requests()) {
    // Without the barrier, an iteration would run a write and send its reply before the sync.
    const Mask mask = Mask::writable | when(file_ && options_.barrier, Mask::barrier);
    if (!watched && !loop_.watch(client.fd(), mask, on_writable_)) return close(client);
    return count_memory(client);
  }
  take_back_buffer(connection.output().tail());
  count_memory(client);
  if (client.input_ended) return close(client);
  if (watched) loop_.unwatch(client.fd(), Mask::writable);
  if (connection.state() == State::finished) end_output(client);
}

void Server::count_memory(Client& client) {
  const std::size_t bytes = client.connection.memory();
  store_.status.client_bytes += bytes - std::exchange(client.counted_bytes, bytes);
}

void Server::drop_largest_clients() {
  const auto weight = [](const std::unique_ptr<Client>& client) -> std::size_t {
    return client ? client->counted_bytes + client->connection.output().size() : 0;
  };
  while (store_.status.client_bytes > store_.limits.total_bytes) {
    Client& largest = **std::ranges::max_element(clients_, {}, weight);
    const std::int64_t id = largest.connection.id();
    close(largest);
    options_.log(fmt::format(
        "Dropped client {}: it took the most memory when all passed --maxmemory-clients", id));
  }
}

bool Server::drop_if_at_fault(Client& client) {
  const State state = client.connection.state();
  if (state == State::open || state == State::finished) return false;
  const std::int64_t id = client.connection.id();
  close(client);  // first, so that there is memory for the message

  const auto line = [id](std::string_view cause) {
    return fmt::format("Dropped client {}: {}", id, cause);
  };
  if (state == State::spoke_http) {
    log_seldom(warned_of_http_, line("it spoke HTTP. A web page may be attacking this server"));
  } else if (state == State::too_much_input) {
    options_.log(line("its waiting requests passed --client-query-buffer-limit"));
  } else if (state == State::too_much_output) {
    options_.log(
        line("its unread replies passed --client-output-buffer-limit, --maxmemory-clients or the "
             "memory left"));
  } else {
    options_.log(line("there is no memory for its request"));
  }
  return true;
}

void Server::close(Client& client) {
  loop_.unwatch(client.fd());
  --store_.status.clients;
  store_.status.client_bytes -= client.counted_bytes;
  slot(client.fd()).reset();
}

// ---- Periodic work ------------------------------------------------------------------------------

// While it is behind, it takes a slice in every iteration, larger by as many keys as that
// iteration's commands can have added. So it neither holds clients up nor loses the race.
Again Server::expire_keys() {
  const std::uint64_t commands = store_.status.commands;
  store_.now = wall_time();
  if (store_.expire_some(keys_a_slice + (commands - commands_at_last_slice_.value_or(commands)))) {
    commands_at_last_slice_ = commands;
    return 0ms;
  }
  commands_at_last_slice_.reset();
  return tick;
}

void Server::look_around() {
  close_idle_clients();
  if (loop_.watched(listener_.get()) == Mask::none) {
    static_cast<void>(loop_.watch(listener_.get(), Mask::readable, on_connection_));
  }
  if (file_) file_->keep_in_place();
  reclaimer_.look_for_unused_memory();
}

// Each client is looked at about once a second.
void Server::close_idle_clients() {
  for (std::size_t left = (clients_.size() + ticks_a_second - 1) / ticks_a_second; left > 0;
       --left) {
    next_to_inspect_ = (next_to_inspect_ + 1) % clients_.size();
    Client* client = clients_[next_to_inspect_].get();
    if (client == nullptr) continue;
    const auto allowed = client->output_ended ? linger : options_.idle_timeout;
    if (allowed > 0s && loop_.now() - client->last_active > allowed) close(*client);
  }
}

// ---- Small things -------------------------------------------------------------------------------

void Server::lend_buffer(Buffer& output) {
  if (output.capacity() > 0 || spare_buffers_.empty()) return;
  output = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
}

void Server::take_back_buffer(Buffer& output) {
  Buffer taken = std::move(output);
  const bool worth_keeping = taken.capacity() > 0 && taken.capacity() <= largest_spare_buffer;
  if (worth_keeping && spare_buffers_.size() < most_spare_buffers) {
    spare_buffers_.push_back(std::move(taken));
  }
}

// For what can happen thousands of times a second.
void Server::log_seldom(std::optional<Instant>& latest, std::string_view line) {
  if (latest && loop_.now() - *latest < 1min) return;
  latest = loop_.now();
  options_.log(line);
}

UnixTime Server::wall_time() {
  const Duration since_1970 = environment_.wall_time().time_since_epoch();
  return UnixTime{std::chrono::floor<std::chrono::milliseconds>(since_1970)};
}

}  // namespace ae::resp
