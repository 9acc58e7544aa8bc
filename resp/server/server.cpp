#include "resp/server/server.hpp"

#include <fmt/format.h>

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
constexpr std::size_t read_size = std::size_t{128} << 10U;
constexpr std::size_t keys_a_slice = 1000;
constexpr std::size_t most_spare_buffers = 128;
constexpr std::size_t largest_spare_buffer = std::size_t{64} << 10U;

// Closing with input unread resets the connection, which can destroy the last reply on its way. So
// after QUIT or a protocol error we end our side, and give the client this long to end its own.
constexpr auto linger = 2s;

bool is_transient(std::errc error) {
  return error == would_block || error == std::errc::interrupted;
}

std::string text_of(std::errc error) { return std::make_error_code(error).message(); }

}  // namespace

// ---- Starting and stopping ----------------------------------------------------------------------

Server::Server(Environment& environment, ServerOptions options)
    : environment_(environment),
      loop_(environment.loop()),
      options_(std::move(options)),
      store_(options_.hash_seed),
      input_(std::make_unique_for_overwrite<char[]>(read_size)) {
  listen();
  store_.now = wall_time();
  if (options_.append_only_file) {
    file_.emplace(environment_, *options_.append_only_file, store_);
    if (file_->torn_bytes() > 0) {
      options_.log(fmt::format("Cut a torn tail of {} bytes from {}, and kept it in {}",
                               file_->torn_bytes(), *options_.append_only_file,
                               file_->torn_path()));
    }
  }
  store_.limits = options_.limits;
  describe_settings();
  spare_buffers_.reserve(most_spare_buffers);

  loop_.watch(listener_.get(), Mask::readable, on_connection_).or_throw("watching the listener");
  loop_.before_sleep([this] { sync_and_reply(); });
  expiry_timer_ = loop_.add_timer(tick, [this](TimerId) { return expire_keys(); });
  client_timer_ = loop_.every(tick, [this] {
    close_idle_clients();
    if (loop_.watched(listener_.get()) == Mask::none) {
      static_cast<void>(loop_.watch(listener_.get(), Mask::readable, on_connection_));
    }
  });
}

Server::~Server() {
  loop_.cancel(expiry_timer_);
  loop_.cancel(client_timer_);
  loop_.before_sleep({});
  loop_.unwatch(listener_.get());
  for (const auto& client : clients_) {
    if (client) loop_.unwatch(client->fd());
  }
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
      {"client-output-buffer-limit", fmt::format("normal {} 0 0", limits.output_bytes)},
      {"client-query-buffer-limit", std::to_string(limits.input.request_bytes)},
      {"databases", std::to_string(Store::database_count)},
      {"hz", std::to_string(ticks_a_second)},
      {"maxclients", std::to_string(options_.max_clients)},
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
    } else if (fd.error() != std::errc::connection_aborted) {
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

void Server::read_from(Client& client) {
  Connection& connection = client.connection;
  const auto count = environment_.receive(client.fd(), {input_.get(), read_size});
  if (!count) {
    if (!is_transient(count.error())) close(client);
    return;
  }
  if (*count == 0) {
    client.input_ended = true;
    loop_.unwatch(client.fd(), Mask::readable);
  } else if (connection.state() == State::open) {
    client.last_active = loop_.now();
    store_.now = wall_time();
    lend_buffer(connection.output().tail());
    connection.receive({input_.get(), *count}, store_, batch_);
    if (drop_if_at_fault(client)) return;
  }
  if (!has(loop_.watched(client.fd()), Mask::writable)) awaiting_reply_.push_back(client.fd());
}

void Server::sync_and_reply() {
  if (file_) file_->commit(store_.journal);
  for (const int fd : awaiting_reply_) {
    if (Client* client = slot(fd).get(); client != nullptr && send_output(*client)) settle(*client);
  }
  awaiting_reply_.clear();
}

// All that it sends has been synced: it runs before this iteration's read, and resumes held
// requests only after sending.
void Server::write_to(Client& client) {
  if (!send_output(client)) return;
  if (client.connection.holds_requests()) {
    store_.now = wall_time();
    client.connection.resume(store_);
    if (drop_if_at_fault(client)) return;
  }
  settle(client);
}

// False if the client has gone.
bool Server::send_output(Client& client) {
  for (Output& output = client.connection.output(); !output.empty();) {
    const std::string_view bytes = output.front();
    const auto count = environment_.send(client.fd(), bytes);
    if (!count) {
      if (is_transient(count.error())) break;
      close(client);
      return false;
    }
    output.remove_prefix(*count);
    client.last_active = loop_.now();
    if (*count < bytes.size()) break;
  }
  return true;
}

// Decides what a client waits for, once it has been sent all that it will take.
void Server::settle(Client& client) {
  Connection& connection = client.connection;
  const bool watched = has(loop_.watched(client.fd()), Mask::writable);
  if (!connection.output().empty() || connection.holds_requests()) {
    // Without the barrier, an iteration would run a write and send its reply before the sync.
    const Mask mask = Mask::writable | when(file_ && options_.barrier, Mask::barrier);
    if (!watched && !loop_.watch(client.fd(), mask, on_writable_)) close(client);
    return;
  }
  take_back_buffer(connection.output().tail());
  if (client.input_ended) return close(client);
  if (watched) loop_.unwatch(client.fd(), Mask::writable);
  if (connection.state() == State::finished && !std::exchange(client.output_ended, true)) {
    if (!environment_.shutdown(client.fd(), Shutdown::write)) close(client);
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
        line("its unread replies passed --client-output-buffer-limit, or the memory left"));
  } else {
    options_.log(line("there is no memory for its request"));
  }
  return true;
}

void Server::close(Client& client) {
  loop_.unwatch(client.fd());
  --store_.status.clients;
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
