// How connections begin: binding, listening, connecting and accepting. There are no packets.
#include <algorithm>
#include <utility>

#include "sim_poller/kernel.hpp"

namespace ae::sim {
namespace {

using Phase = Stream::Phase;

constexpr std::uint16_t first_ephemeral_port = 32'768;  // Linux's ip_local_port_range
constexpr std::uint16_t last_ephemeral_port = 60'999;
constexpr unsigned longest_backlog = 4'096;           // net.core.somaxconn
constexpr std::chrono::seconds connect_timeout{127};  // tcp_syn_retries, as tcp(7) gives it

bool serves(const Listener& listener, Family family) {
  const bool dual = listener.address.family == Family::ipv6 && listener.address.is_any();
  return listener.address.family == family ||
         (family == Family::ipv4 && dual && !listener.ipv6_only);
}

bool clash(const Listener& one, const Listener& other) {
  const Address& a = one.address;
  const Address& b = other.address;
  if (a.family == Family::local || b.family == Family::local) return a == b;
  return a.port == b.port && (serves(one, b.family) || serves(other, a.family)) &&
         (a.is_any() || b.is_any() || a.host == b.host);
}

// How an IPv6 socket sees an IPv4 address: ::ffff:a.b.c.d.
Address seen_from(Family family, Address address) {
  if (address.family == family) return address;
  return {family, std::string(10, '\0') + "\xff\xff" + address.host, address.port};
}

// Linux holds one more than it was asked to.
bool has_room(const Listener& listener) { return listener.waiting.size() <= listener.backlog; }

}  // namespace

Result<int> Kernel::socket(Family family) { return open_new({Listener{Address::any(family)}}); }

Result<Listener*> Kernel::unconnected(int fd, std::errc if_connected) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  return object<Listener>(fd, if_connected);
}

Result<> Kernel::set_ipv6_only(int fd, bool only) {
  const auto socket = unconnected(fd, std::errc::invalid_argument);
  if (socket) (*socket)->ipv6_only = only;
  return socket.error();
}

std::uint16_t Kernel::ephemeral_port() {
  const auto holds_it = [this](FileId id) { return listener(id).address.port == latest_port_; };
  do {
    const bool in_range =
        latest_port_ >= first_ephemeral_port && latest_port_ < last_ephemeral_port;
    latest_port_ = in_range ? static_cast<std::uint16_t>(latest_port_ + 1) : first_ephemeral_port;
  } while (std::ranges::any_of(bound_, holds_it));
  return latest_port_;
}

Result<> Kernel::bind(int fd, const Address& address) {
  const auto socket = unconnected(fd, std::errc::invalid_argument);
  if (!socket) return socket.error();
  Listener wanted = **socket;
  if (wanted.is_bound) return std::errc::invalid_argument;
  if (address.family != wanted.address.family) return std::errc::address_family_not_supported;
  wanted.address = address;
  wanted.is_bound = true;
  if (address.family != Family::local && address.port == 0) wanted.address.port = ephemeral_port();
  if (std::ranges::any_of(bound_, [&](FileId id) { return clash(wanted, listener(id)); })) {
    return std::errc::address_in_use;
  }
  **socket = std::move(wanted);
  bound_.push_back(id_of(fd));
  return {};
}

Result<> Kernel::start_listening(int fd, int backlog) {
  const auto found = unconnected(fd, std::errc::invalid_argument);
  if (!found) return found.error();
  Listener& socket = **found;
  if (!socket.is_bound) {
    if (socket.address.family == Family::local) return std::errc::invalid_argument;
    if (const auto bound = bind(fd, Address{socket.address}); !bound) return bound;
  }
  socket.listens = true;
  socket.backlog = std::min(static_cast<unsigned>(backlog), longest_backlog);
  return {};
}

Result<int> Kernel::listen(Endpoint endpoint, int backlog) {
  const auto fd = socket(Family::ipv4);
  if (!fd) return fd;
  if (const auto bound = bind(*fd, Address::ipv4(endpoint)); !bound) {
    close(*fd).or_throw("closing a socket");
    return bound.error();
  }
  start_listening(*fd, backlog).or_throw("listening");
  return fd;
}

// The one on that very host if there is one, and otherwise any on that port.
FileId Kernel::listener_at(const Address& target) {
  FileId found = FileId::none;
  for (const FileId id : bound_) {
    const Listener& each = listener(id);
    if (!each.listens || !serves(each, target.family) || each.address.port != target.port) continue;
    if (each.address.host == target.host) return id;
    if (target.family != Family::local && found == FileId::none) found = id;
  }
  return found;
}

std::vector<Address> Kernel::listening_addresses() {
  std::vector<Address> addresses;
  for (const FileId id : bound_) {
    if (listener(id).listens) addresses.push_back(listener(id).address);
  }
  return addresses;
}

Result<> Kernel::start_connecting(int fd, const Address& target, Approach approach) {
  const auto end = object<Stream>(fd, std::errc::not_a_socket);
  const bool under_way = end && (*end)->phase != Phase::settled;
  const auto found = unconnected(
      fd, under_way ? std::errc::connection_already_in_progress : std::errc::already_connected);
  if (!found) return found.error();
  if ((*found)->listens) return std::errc::already_connected;
  Address own = (*found)->address;
  if (target.family != own.family) return std::errc::address_family_not_supported;
  const bool is_local = own.family == Family::local;
  if (is_local) {
    const FileId other = listener_at(target);
    if (other == FileId::none) return std::errc::no_such_file_or_directory;
    if (!approach.ignores_backlog && !has_room(listener(other))) {
      return std::errc::resource_unavailable_try_again;
    }
  } else if (own.is_any()) {
    own.host = (own.family == Family::ipv4 ? Address::ipv4({}) : Address::ipv6(0)).host;
  }
  if (own.port == 0) own.port = ephemeral_port();  // even a local one, so that it can be told apart

  const FileId id = id_of(fd);
  std::erase(bound_, id);
  file(id).object = Stream{.kind = is_local ? Stream::Kind::local_socket : Stream::Kind::tcp_socket,
                           .capacity = options_.buffer_bytes,
                           .phase = Phase::on_its_way,
                           .address = std::move(own),
                           .peer_address = target};
  if (approach.delay > Duration::zero() && !is_local) {
    set_alarm(id, now_ + Delay{approach.delay});
  } else {
    knock(id, approach.ignores_backlog);
  }
  return {};
}

Result<int> Kernel::connect(Endpoint endpoint) {
  const auto fd = socket(Family::ipv4);
  if (fd) start_connecting(*fd, Address::ipv4(endpoint), {}).or_throw("connecting");
  return fd;
}

// Linux drops a SYN that finds the backlog full and sends it again later. Here it gets in as soon
// as there is room.
void Kernel::knock(FileId client, bool ignores_backlog) {
  const FileId target = listener_at(stream(client).peer_address);
  if (target == FileId::none) return give_up_connecting(client, std::errc::connection_refused);
  if (!ignores_backlog && !has_room(listener(target))) {
    if (std::exchange(stream(client).phase, Phase::kept_out) == Phase::kept_out) return;
    kept_out_.push_back(client);
    return set_alarm(client, now_ + Duration{connect_timeout});
  }
  end_attempt(client);
  const Family family = listener(target).address.family;
  const FileId server = create({Stream{.kind = stream(client).kind,
                                       .capacity = options_.buffer_bytes,
                                       .peer = client,
                                       .address = seen_from(family, stream(client).peer_address),
                                       .peer_address = seen_from(family, stream(client).address)}});
  stream(client).peer = server;
  listener(target).waiting.push_back(server);
  notify(client, Events::out);
  notify(target, Events::in);
}

void Kernel::knock_again() {
  for (const FileId client : std::vector{kept_out_}) knock(client, /*ignores_backlog=*/false);
}

void Kernel::end_attempt(FileId client) {
  stream(client).phase = Phase::settled;
  set_alarm(client, std::nullopt);
  std::erase(kept_out_, client);
}

void Kernel::give_up_connecting(FileId client, std::errc cause) {
  end_attempt(client);
  reset(client);
  stream(client).pending_error = cause;
}

Result<int> Kernel::accept(int fd) {
  const auto found = unconnected(fd, std::errc::invalid_argument);
  if (!found) return found.error();
  if (!(*found)->listens) return std::errc::invalid_argument;
  if (!has_free_descriptors(1)) return std::errc::too_many_files_open;
  auto& waiting = (*found)->waiting;
  if (waiting.empty()) return std::errc::resource_unavailable_try_again;
  const FileId accepted = waiting.front();
  waiting.erase(waiting.begin());
  knock_again();
  return assign_descriptor(accepted);
}

void Kernel::stop_listening(FileId id, const Listener& closing) {
  std::erase(bound_, id);
  for (const FileId unaccepted : closing.waiting) {
    reset_both_ends(unaccepted);
    release(unaccepted);
  }
  knock_again();
}

Result<Address> Kernel::local_address(int fd) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  const auto idle = object<Listener>(fd, std::errc::not_a_socket);
  return idle ? (*idle)->address : stream(id_of(fd)).address;
}

Result<Address> Kernel::peer_address(int fd, Ended ended) {
  if (const auto socket = expect_socket(fd); !socket) return socket.error();
  const auto found = object<Stream>(fd, std::errc::not_connected);
  if (!found) return found.error();
  const Stream& end = **found;
  const bool is_over =
      ended == Ended::refused && end.kind == Stream::Kind::tcp_socket && has_ended(end);
  if (is_over || end.phase != Phase::settled) return std::errc::not_connected;
  return end.peer_address;
}

Result<std::uint16_t> Kernel::local_port(int fd) {
  const auto address = local_address(fd);
  return address ? Result<std::uint16_t>{address->port} : address.error();
}

Result<Endpoint> Kernel::peer(int fd) {
  const auto address = peer_address(fd);
  if (!address) return address.error();
  if (address->family != Family::ipv4) return std::errc::address_family_not_supported;
  return address->endpoint();
}

}  // namespace ae::sim
