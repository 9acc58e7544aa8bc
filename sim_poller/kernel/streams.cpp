// Pipes, local socket pairs and TCP connections, as streams of bytes.
#include <algorithm>
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

constexpr std::size_t atomic_pipe_write = 4'096;  // PIPE_BUF

// Takes `count` bytes off the front of `writes`, and says whether that used one up.
bool finishes_a_write(std::vector<std::size_t>& writes, std::size_t count) {
  auto write = writes.begin();
  while (write != writes.end() && *write <= count) count -= *write++;
  if (write != writes.end()) *write -= count;
  const bool finished = write != writes.begin();
  writes.erase(writes.begin(), write);
  return finished;
}

// A TCP socket that is shut both ways answers data with a reset, as a closed one does.
bool refuses_data(const Stream& end) { return end.read_shut && end.write_shut && !end.was_reset; }

}  // namespace

Result<FdPair> Kernel::open_pair(Stream::Kind first, Stream::Kind second, std::size_t capacity) {
  if (!has_free_descriptors(2)) return std::errc::too_many_files_open;
  const FileId a = create({Stream{.kind = first, .capacity = capacity}});
  const FileId b = create({Stream{.kind = second, .capacity = capacity, .peer = a}});
  stream(a).peer = b;
  return FdPair{assign_descriptor(a), assign_descriptor(b)};
}

Result<FdPair> Kernel::pipe(std::size_t capacity) {
  return open_pair(Stream::Kind::pipe_reader, Stream::Kind::pipe_writer, capacity);
}

Result<FdPair> Kernel::socket_pair(std::size_t capacity) {
  return open_pair(Stream::Kind::local_socket, Stream::Kind::local_socket, capacity);
}

Result<std::size_t> Kernel::unread_bytes(int fd) {
  const auto end = object<Stream>(fd, std::errc::invalid_argument);
  if (!end) return end.error();
  const Stream& own = **end;
  if (own.kind != Stream::Kind::pipe_writer) return own.inbox.size();
  return own.peer == FileId::none ? own.left_unread : stream(own.peer).inbox.size();
}

Result<> Kernel::set_receive_buffer(int fd, std::size_t bytes) {
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (end) (*end)->capacity = std::max({bytes, (*end)->inbox.size(), std::size_t{1}});
  return end.error();
}

Result<> Kernel::expect_socket(int fd) {
  if (object<Listener>(fd, std::errc::not_a_socket)) return {};
  const auto end = object<Stream>(fd, std::errc::not_a_socket);
  if (!end) return end.error();
  return (*end)->is_socket() ? std::errc{} : std::errc::not_a_socket;
}

Result<> Kernel::take_error(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto end = object<Stream>(fd, std::errc::not_connected);
  return end ? std::exchange((*end)->pending_error, {}) : std::errc{};
}

std::size_t Kernel::room_for(const Stream& writer) const {
  if (writer.peer == FileId::none) return writer.capacity;
  return stream(writer.peer).capacity - stream(writer.peer).inbox.size();
}

Result<std::size_t> Kernel::read(int fd, std::span<char> buffer) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  auto& object = file(id_of(fd)).object;
  if (const auto* end = std::get_if<Stream>(&object)) {
    if (end->kind == Stream::Kind::pipe_writer) return std::errc::bad_file_descriptor;
    return buffer.empty() ? 0 : read_stream(id_of(fd), buffer);
  }
  if (auto* opened = std::get_if<DiskFile>(&object)) return read_disk(*opened, buffer);
  if (std::holds_alternative<Counter>(object)) return read_counter(id_of(fd), buffer);
  if (std::holds_alternative<Timer>(object)) return read_timer(id_of(fd), buffer);
  if (std::holds_alternative<Queue>(object)) return std::errc::invalid_argument;
  if (buffer.empty()) return 0;
  return std::errc::not_connected;
}

Result<std::size_t> Kernel::receive(int fd, std::span<char> buffer) {
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (end && (*end)->is_socket()) return read_stream(id_of(fd), buffer);
  const auto socket = expect_socket(fd);
  return socket ? end.error() : socket.error();
}

Result<std::size_t> Kernel::read_stream(FileId id, std::span<char> buffer) {
  Stream& end = stream(id);
  const bool tcp = end.kind == Stream::Kind::tcp_socket;
  if (end.inbox.empty()) {
    if (end.fin_received) return 0;
    if (end.pending_error != std::errc{}) return std::exchange(end.pending_error, {});
    if (end.read_shut) return 0;
    return would_block;
  }
  const bool was_full = is_full(end);
  const std::size_t count = end.inbox.pop(buffer);
  if (count == 0) return 0;
  // A local socket wakes its writer whenever it frees a write, the others only when they were full.
  const bool wakes = finishes_a_write(end.unread_writes, count) || was_full;
  const bool resumes = tcp && was_full && !end.was_reset;  // with what the sender held back
  if (resumes && refuses_data(end)) reset_both_ends(id);
  if (resumes) notify(id, Events::in);
  if (wakes && end.peer != FileId::none) notify(end.peer, Events::out);
  if (resumes) deliver_fin(id);
  return count;
}

Result<std::size_t> Kernel::write(int fd, std::string_view bytes) {
  if (!is_open(fd)) return std::errc::bad_file_descriptor;
  auto& object = file(id_of(fd)).object;
  if (std::holds_alternative<Stream>(object)) return write_stream(id_of(fd), bytes);
  if (auto* opened = std::get_if<DiskFile>(&object)) return write_disk(*opened, bytes);
  if (std::holds_alternative<Counter>(object)) return write_counter(id_of(fd), bytes);
  return expect_socket(fd) ? std::errc::broken_pipe : std::errc::invalid_argument;
}

Result<std::size_t> Kernel::send(int fd, std::string_view bytes) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  return write(fd, bytes);
}

Result<std::size_t> Kernel::write_stream(FileId id, std::string_view bytes) {
  Stream& end = stream(id);
  const bool tcp = end.kind == Stream::Kind::tcp_socket;
  if (end.kind == Stream::Kind::pipe_reader) return std::errc::bad_file_descriptor;
  if (end.kind == Stream::Kind::pipe_writer && bytes.empty()) return 0;
  if (tcp && end.pending_error != std::errc{}) return std::exchange(end.pending_error, {});
  if (end.write_shut) return std::errc::broken_pipe;
  if (end.phase != Stream::Phase::settled) return would_block;
  if (bytes.empty()) return 0;
  // A pipe that was made smaller than any real one could never take such a write whole.
  const bool atomic = end.kind == Stream::Kind::pipe_writer && bytes.size() <= atomic_pipe_write &&
                      end.capacity > atomic_pipe_write;
  bytes = bytes.substr(0, atomic && bytes.size() > room_for(end) ? 0 : room_for(end));
  if (bytes.empty()) {
    if (end.kind == Stream::Kind::pipe_writer)
      notify(end.peer, Events::in);  // even a refusal is an edge
    return would_block;
  }
  if (tcp && (end.peer == FileId::none || refuses_data(stream(end.peer)))) {
    // TCP learns that the peer has closed only from the reset that answers these bytes.
    reset_both_ends(end.peer == FileId::none ? id : end.peer);
    return bytes.size();
  }
  Stream& peer = stream(end.peer);
  peer.inbox.push(bytes);
  if (peer.kind == Stream::Kind::local_socket) peer.unread_writes.push_back(bytes.size());
  notify(end.peer, Events::in);
  return bytes.size();
}

Result<> Kernel::shutdown(int fd, Shutdown how) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  if (const auto* idle = std::get_if<Listener>(&file(id_of(fd)).object)) {
    if (!idle->listens) return std::errc::not_connected;
    if (how != Shutdown::write) return not_modelled;  // it would stop listening
    notify(id_of(fd));
    return {};
  }
  Stream& end = stream(id_of(fd));
  if (end.kind == Stream::Kind::tcp_socket) return shut_down_tcp(id_of(fd), how);
  const bool reading = how != Shutdown::write;
  const bool writing = how != Shutdown::read;
  end.read_shut |= reading;
  end.write_shut |= writing;
  notify(id_of(fd));
  if (end.peer != FileId::none) {
    stream(end.peer).read_shut |= writing;
    stream(end.peer).write_shut |= reading;
    notify(end.peer);
  }
  return {};
}

void Kernel::disconnect(Stream& closing) {
  if (closing.peer == FileId::none) return;
  if (closing.kind == Stream::Kind::tcp_socket) return disconnect_tcp(closing);
  Stream& peer = stream(closing.peer);
  peer.peer = FileId::none;
  peer.read_shut = peer.write_shut = true;
  if (closing.is_socket() && !closing.inbox.empty()) {
    peer.pending_error = std::errc::connection_reset;
  }
  peer.left_unread = closing.inbox.size();
  notify(closing.peer);
}

Events Kernel::readiness_of(const Stream& end) const {
  if (end.phase != Stream::Phase::settled) return Events::none;
  const bool has_data = !end.inbox.empty();
  const bool has_room = room_for(end) > 0;
  const bool orphaned = end.peer == FileId::none;
  if (end.kind == Stream::Kind::pipe_reader) {
    return when(has_data, Events::in) | when(orphaned, Events::hang_up);
  }
  if (end.kind == Stream::Kind::pipe_writer) {
    // What the reader left unread still fills the pipe.
    return when(orphaned ? end.left_unread < end.capacity : has_room, Events::out) |
           when(orphaned, Events::error);
  }
  return when(has_data || end.read_shut, Events::in) | when(end.read_shut, Events::peer_shut_down) |
         when(has_room || (end.write_shut && end.kind == Stream::Kind::tcp_socket), Events::out) |
         when(end.read_shut && end.write_shut, Events::hang_up) |
         when(end.pending_error != std::errc{}, Events::error);
}

}  // namespace ae::sim
