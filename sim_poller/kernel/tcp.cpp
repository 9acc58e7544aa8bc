// How TCP connections end. There are no packets, and nothing takes time.
#include "sim_poller/kernel.hpp"

namespace ae::sim {

Result<> Kernel::set_no_delay(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket;
  const auto end = object<Stream>(fd, std::errc::not_connected);
  if (!end) return {};
  if ((*end)->kind != Stream::Kind::tcp_socket) return std::errc::operation_not_supported;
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
  if (end.phase != Stream::Phase::settled) {
    give_up_connecting(id, std::errc::connection_reset);
    return {};
  }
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
