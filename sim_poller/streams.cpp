// Pipes, local socket pairs and loopback TCP, as streams of bytes: there are no packets.
#include <algorithm>
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

using Kind = Stream::Kind;

constexpr auto would_block = std::errc::resource_unavailable_try_again;
constexpr std::uint16_t first_ephemeral_port = 32'768;  // Linux's ip_local_port_range
constexpr std::uint16_t last_ephemeral_port = 60'999;

}  // namespace

Result<FdPair> Kernel::open_pair(Kind first, Kind second) {
  if (!has_free_descriptors(2)) return std::errc::too_many_files_open;
  const FileId a = create({Stream{.kind = first}});
  const FileId b = create({Stream{.kind = second, .peer = a}});
  stream(a).peer = b;
  return FdPair{assign_descriptor(a), assign_descriptor(b)};
}

Result<FdPair> Kernel::pipe() { return open_pair(Kind::pipe_reader, Kind::pipe_writer); }
Result<FdPair> Kernel::socket_pair() { return open_pair(Kind::local_socket, Kind::local_socket); }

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

Result<int> Kernel::listen(Endpoint endpoint, int backlog) {
  const std::uint16_t port = endpoint.port == 0 ? ephemeral_port() : endpoint.port;
  if (listener_on(port) != FileId::none) return std::errc::address_in_use;
  const auto fd = open_new({Listener{port, static_cast<std::size_t>(std::max(backlog, 0))}});
  if (fd) listeners_[port] = id_of(*fd);
  return fd;
}

Result<int> Kernel::connect(Endpoint endpoint) {
  const auto fd = open_new({Stream{.kind = Kind::tcp_socket, .port = ephemeral_port()}});
  if (!fd) return fd;
  const FileId client = id_of(*fd);
  const FileId target = listener_on(endpoint.port);
  if (target == FileId::none) {
    reset_connection(client);
    stream(client).pending_error = std::errc::connection_refused;
    return fd;
  }
  const FileId server =
      create({Stream{.kind = Kind::tcp_socket, .peer = client, .port = endpoint.port}});
  stream(client).peer = server;
  stream(client).peer_port = endpoint.port;
  stream(server).peer_port = stream(client).port;
  std::get<Listener>(file(target).object).waiting.push_back(server);
  notify(target);
  return fd;
}

Result<int> Kernel::accept(int listener) {
  if (const auto socket = expect_socket(listener); !socket) return socket.error();
  const auto found = object<Listener>(listener, std::errc::invalid_argument);
  if (!found) return found.error();
  if (!has_free_descriptors(1)) return std::errc::too_many_files_open;
  auto& waiting = (*found)->waiting;
  if (waiting.empty()) return would_block;
  const FileId accepted = waiting.front();
  waiting.erase(waiting.begin());
  return assign_descriptor(accepted);
}

Result<> Kernel::expect_socket(int fd) {
  if (object<Listener>(fd, std::errc::not_a_socket)) return {};
  const auto end = object<Stream>(fd, std::errc::not_a_socket);
  if (!end) return end.error();
  return (*end)->is_socket() ? std::errc{} : std::errc::not_a_socket;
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

Result<> Kernel::take_error(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto end = object<Stream>(fd, std::errc::not_connected);
  return end ? std::exchange((*end)->pending_error, {}) : std::errc{};
}

Result<> Kernel::set_no_delay(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (!end) return {};
  if ((*end)->kind != Kind::tcp_socket) return std::errc::operation_not_supported;
  (*end)->no_delay = true;
  return {};
}

Result<std::size_t> Kernel::read(int fd, std::span<char> buffer) {
  if (const auto opened = object<DiskFile>(fd, std::errc::invalid_argument)) {
    return read_disk(**opened, buffer);
  }
  const auto found = object<Stream>(
      fd, expect_socket(fd) ? std::errc::not_connected : std::errc::invalid_argument);
  if (!found) return found.error();
  Stream& end = **found;
  if (end.kind == Kind::pipe_writer) return std::errc::bad_file_descriptor;
  if (buffer.empty()) return 0;
  if (!end.inbox.empty()) {
    const bool was_full = end.inbox.size() >= options_.buffer_bytes;
    const std::size_t count = end.inbox.pop(buffer);
    if (was_full && end.peer != FileId::none) notify(end.peer);
    return count;
  }
  if (end.pending_error != std::errc{}) return std::exchange(end.pending_error, {});
  if (end.read_shut) return 0;
  return would_block;
}

std::size_t Kernel::room_for(const Stream& writer) const {
  if (writer.peer == FileId::none) return options_.buffer_bytes;
  return options_.buffer_bytes - std::get<Stream>(file(writer.peer).object).inbox.size();
}

Result<std::size_t> Kernel::write(int fd, std::string_view bytes) {
  if (const auto opened = object<DiskFile>(fd, std::errc::invalid_argument)) {
    return write_disk(**opened, bytes);
  }
  const auto found =
      object<Stream>(fd, expect_socket(fd) ? std::errc::broken_pipe : std::errc::invalid_argument);
  if (!found) return found.error();
  Stream& end = **found;
  if (end.kind == Kind::pipe_reader) return std::errc::bad_file_descriptor;
  if (end.kind == Kind::tcp_socket && end.pending_error != std::errc{}) {
    return std::exchange(end.pending_error, {});
  }
  if (end.write_shut) return std::errc::broken_pipe;
  if (bytes.empty()) return 0;
  if (end.peer == FileId::none) {
    // TCP learns that the peer has closed only from the reset that answers these bytes.
    reset_connection(id_of(fd));
    return std::min(bytes.size(), options_.buffer_bytes);
  }
  bytes = bytes.substr(0, room_for(end));
  if (bytes.empty()) return would_block;
  stream(end.peer).inbox.push(bytes);
  notify(end.peer);
  return bytes.size();
}

Result<std::size_t> Kernel::receive(int fd, std::span<char> buffer) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  return read(fd, buffer);
}

Result<std::size_t> Kernel::send(int fd, std::string_view bytes) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  return write(fd, bytes);
}

Result<> Kernel::shutdown(int fd, Shutdown how) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto found = object<Stream>(fd, std::errc::not_connected);
  if (!found) return found.error();
  Stream& end = **found;
  const bool reading = how != Shutdown::write;
  const bool writing = how != Shutdown::read;
  end.read_shut |= reading;
  end.write_shut |= writing;
  notify(id_of(fd));
  if (end.peer != FileId::none) {
    Stream& peer = stream(end.peer);
    peer.read_shut |= writing;
    peer.write_shut |= reading && end.kind == Kind::local_socket;
    notify(end.peer);
  }
  return {};
}

void Kernel::disconnect(Stream& closing) {
  if (closing.peer == FileId::none) return;
  const bool abortive = closing.is_socket() && !closing.inbox.empty();
  if (abortive && closing.kind == Kind::tcp_socket) return reset_connection(closing.peer);
  Stream& peer = stream(closing.peer);
  peer.peer = FileId::none;
  peer.read_shut = true;
  peer.write_shut |= closing.kind != Kind::tcp_socket;
  if (abortive) peer.pending_error = std::errc::connection_reset;
  peer.stays_full = closing.inbox.size() >= options_.buffer_bytes;
  notify(closing.peer);
}

void Kernel::reset_connection(FileId id) {
  Stream& end = stream(id);
  end.pending_error = end.read_shut ? std::errc::broken_pipe : std::errc::connection_reset;
  end.read_shut = end.write_shut = true;
  const FileId peer = std::exchange(end.peer, FileId::none);
  if (peer != FileId::none) {
    if (auto* other = std::get_if<Stream>(&file(peer).object)) other->peer = FileId::none;
  }
  notify(id);
}

Events Kernel::readiness_of(const Stream& end) const {
  const bool has_data = !end.inbox.empty();
  const bool has_room = room_for(end) > 0;
  const bool orphaned = end.peer == FileId::none;
  if (end.kind == Kind::pipe_reader) {
    return when(has_data, Events::in) | when(orphaned, Events::hang_up);
  }
  if (end.kind == Kind::pipe_writer) {
    // What the reader left unread still fills the pipe.
    return when(orphaned ? !end.stays_full : has_room, Events::out) | when(orphaned, Events::error);
  }
  return when(has_data || end.read_shut, Events::in) | when(end.read_shut, Events::peer_shut_down) |
         when(has_room || (end.write_shut && end.kind == Kind::tcp_socket), Events::out) |
         when(end.read_shut && end.write_shut, Events::hang_up) |
         when(end.pending_error != std::errc{}, Events::error);
}

}  // namespace ae::sim
