// How loopback TCP connections begin and end. There are no packets, and nothing takes time.
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

using Kind = Stream::Kind;

constexpr std::uint16_t first_ephemeral_port = 32'768;  // Linux's ip_local_port_range
constexpr std::uint16_t last_ephemeral_port = 60'999;

}  // namespace

FileId Kernel::listener_on(std::uint16_t port) const {
  const auto found = listeners_.find(port);
  return found == listeners_.end() ? FileId::none : found->second;
}

std::uint16_t Kernel::ephemeral_port() {
  do {
    const bool in_range =
        latest_port_ >= first_ephemeral_port && latest_port_ < last_ephemeral_port;
    latest_port_ = in_range ? static_cast<std::uint16_t>(latest_port_ + 1) : first_ephemeral_port;
  } while (listener_on(latest_port_) != FileId::none);
  return latest_port_;
}

Result<int> Kernel::listen(Endpoint endpoint, int /*backlog*/) {
  const std::uint16_t port = endpoint.port == 0 ? ephemeral_port() : endpoint.port;
  if (listener_on(port) != FileId::none) return std::errc::address_in_use;
  const auto fd = open_new({Listener{port}});
  if (fd) listeners_[port] = id_of(*fd);
  return fd;
}

Result<int> Kernel::connect(Endpoint endpoint) {
  const auto fd = open_new({Stream{
      .kind = Kind::tcp_socket, .capacity = options_.buffer_bytes, .port = ephemeral_port()}});
  if (!fd) return fd;
  const FileId client = id_of(*fd);
  const FileId target = listener_on(endpoint.port);
  if (target == FileId::none) {
    reset(client);
    stream(client).pending_error = std::errc::connection_refused;
    return fd;
  }
  const FileId server = create({Stream{.kind = Kind::tcp_socket,
                                       .capacity = options_.buffer_bytes,
                                       .peer = client,
                                       .port = endpoint.port}});
  stream(client).peer = server;
  stream(client).peer_port = endpoint.port;
  stream(server).peer_port = stream(client).port;
  std::get<Listener>(file(target).object).waiting.push_back(server);
  notify(target, Events::in);
  return fd;
}

Result<int> Kernel::accept(int listener) {
  if (const auto socket = expect_socket(listener); !socket) return socket.error();
  const auto found = object<Listener>(listener, std::errc::invalid_argument);
  if (!found) return found.error();
  if (!has_free_descriptors(1)) return std::errc::too_many_files_open;
  auto& waiting = (*found)->waiting;
  if (waiting.empty()) return std::errc::resource_unavailable_try_again;
  const FileId accepted = waiting.front();
  waiting.erase(waiting.begin());
  return assign_descriptor(accepted);
}

Result<std::uint16_t> Kernel::local_port(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  const auto listener = object<Listener>(fd, std::errc::not_a_socket);
  return listener ? (*listener)->port : stream(id_of(fd)).port;
}

Result<std::uint16_t> Kernel::peer_port(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (!end) return end.error();
  return (*end)->peer_port;
}

Result<> Kernel::set_no_delay(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (!end) return {};
  if ((*end)->kind != Kind::tcp_socket) return std::errc::operation_not_supported;
  (*end)->no_delay = true;
  return {};
}

// TCP's CLOSED: reset, or each side's FIN has reached the other.
bool Kernel::has_ended(const Stream& end) const {
  const bool fin_delivered = end.peer == FileId::none || stream(end.peer).fin_received;
  return end.was_reset || (end.fin_received && end.write_shut && fin_delivered);
}

Result<> Kernel::shut_down_tcp(FileId id, Shutdown how) {
  Stream& end = stream(id);
  const bool ended = has_ended(end);
  end.read_shut |= how != Shutdown::write;
  end.write_shut |= how != Shutdown::read;
  if (end.peer != FileId::none) deliver_fin(end.peer);
  notify(id);
  return ended ? std::errc::not_connected : std::errc{};
}

void Kernel::disconnect_tcp(const Stream& closing) {
  const bool abortive = !closing.inbox.empty() && !has_ended(closing);
  stream(closing.peer).peer = FileId::none;
  abortive ? reset(closing.peer) : deliver_fin(closing.peer);
}

// A FIN queues behind the bytes that a full buffer has left with their sender.
void Kernel::deliver_fin(FileId id) {
  Stream& end = stream(id);
  const bool sent = end.peer == FileId::none || stream(end.peer).write_shut;
  if (!sent || end.fin_received || end.was_reset || is_full(end)) return;
  end.fin_received = end.read_shut = true;
  notify(id);
  if (end.peer != FileId::none) notify(end.peer);  // by the acknowledgement
}

void Kernel::reset(FileId id) {
  Stream& end = stream(id);
  const bool only_peer_had_finished = end.fin_received && !end.write_shut;
  end.pending_error = only_peer_had_finished ? std::errc::broken_pipe : std::errc::connection_reset;
  end.was_reset = end.read_shut = end.write_shut = true;
  end.peer = FileId::none;
  notify(id);
}

void Kernel::reset_both_ends(FileId id) {
  const FileId peer = stream(id).peer;
  reset(id);
  if (peer != FileId::none) reset(peer);
}

}  // namespace ae::sim
