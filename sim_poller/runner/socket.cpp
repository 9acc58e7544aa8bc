#include "sim_poller/runner/socket.hpp"

#include <algorithm>
#include <utility>

namespace ae::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds delayed_ack{40};  // Linux's TCP_DELACK_MIN
constexpr std::size_t full_segment = 1'448;           // on Ethernet; Nagle holds back no full one

void reveal(Kernel& kernel, Connection::End& end) {
  end.awaits_ack = false;
  if (std::exchange(end.hidden_from, std::nullopt)) kernel.report_afresh(end.fd);
}

}  // namespace

Socket::Socket(Stage& stage, Actor& actor, std::shared_ptr<Connection> connection, std::size_t side)
    : stage_(&stage), actor_(&actor), connection_(std::move(connection)), side_(side) {}

Result<Socket> Socket::connect(Stage& stage, Actor& actor, Owner owner, int fd, Address target) {
  const bool is_tcp = target.family != Family::local;
  const bool refused = is_tcp && stage.chance(Fault::refusal, actor).has_value();
  if (refused) target.port = 0;
  // Clients stand for the world outside, whose retries the server never sees.
  Approach approach{.ignores_backlog = owner == Owner::client};
  const std::uint64_t disruptions_before = stage.disruptions;
  if (owner == Owner::process) {
    const auto longest = static_cast<std::uint64_t>(stage.rules.patience / 2ms);
    const auto delay = is_tcp ? stage.chance(Fault::slow_connect, actor, longest) : std::nullopt;
    approach.delay = std::chrono::milliseconds{delay.value_or(0)};
    if (refused || delay || stage.processes_down > 0) ++stage.disruptions;
  }
  if (const auto begun = stage.kernel.start_connecting(fd, target, approach); !begun) {
    return begun.error();
  }
  const Socket socket{stage, actor, std::make_shared<Connection>(), 0};
  socket.own().fd = fd;
  socket.own().is_clients = owner == Owner::client;
  socket.connection_->refused = refused;
  socket.connection_->disruptions_before = disruptions_before;
  for (End& end : socket.connection_->ends) end.no_delay = !is_tcp;
  stage.unaccepted[*stage.kernel.local_port(fd)] = socket.connection_;
  return socket;
}

Result<Socket> Socket::accept(Stage& stage, Actor& actor, Owner owner, int listener) {
  const auto fd = stage.kernel.accept(listener);
  if (!fd) return fd.error();
  // A test may connect through the kernel itself, and the faults then know only this end.
  auto known = stage.unaccepted.extract(stage.kernel.peer_address(*fd, Ended::allowed)->port);
  Socket socket{stage, actor, known ? known.mapped() : std::make_shared<Connection>(), 1};
  socket.own().fd = *fd;
  socket.own().is_clients = owner == Owner::client;
  if (socket.was_reset()) socket.reset();
  return socket;
}

std::uint64_t Socket::readable() const {
  return own().hidden_from.value_or(own().arrived) - std::min(own().consumed, own().arrived);
}

Events Socket::visible(Events events) {
  if (!own().hidden_from) return events;
  if (has(events, Events::error | Events::hang_up)) reveal(stage_->kernel, own());
  if (!own().hidden_from) return events;
  return events - Events::peer_shut_down - when(readable() == 0, Events::in);
}

bool Socket::faults_are_to_blame() const {
  return was_reset() || stage_->disruptions != connection_->disruptions_before;
}

// A process may learn only now that a fault has cut it off from another, and so drop a client that
// came after the fault.
void Socket::pass_on_blame() {
  if (!is_scripted() && !is_clients() && faults_are_to_blame()) ++stage_->disruptions;
}

void Socket::risk_reset() {
  if (was_reset() || !stage_->chance(Fault::reset, *actor_)) return;
  if (!is_scripted()) ++stage_->disruptions;
  reset();
}

void Socket::reset() {
  connection_->reset = true;
  for (End& end : connection_->ends) {
    reveal(stage_->kernel, end);
    if (end.fd >= 0) static_cast<void>(stage_->kernel.shutdown(end.fd, Shutdown::both));
  }
}

Result<> Socket::take_error() {
  if (was_reset()) {
    pass_on_blame();
    return std::exchange(own().knows_of_reset, true) ? std::errc{} : std::errc::connection_reset;
  }
  const auto pending = stage_->kernel.take_error(fd());
  if (!pending) pass_on_blame();
  return pending;
}

Result<std::size_t> Socket::read(std::span<char> buffer) {
  if (!is_clients()) risk_reset();
  if (was_reset()) {
    if (const auto pending = take_error(); !pending) return pending.error();
    return 0;
  }
  const std::size_t available = std::min<std::uint64_t>(buffer.size(), readable());
  if (own().hidden_from) {
    if (available == 0 && !buffer.empty()) return would_block;
    buffer = buffer.first(available);
  }
  const auto cut = available > 1 && !is_clients()
                       ? stage_->chance(Fault::short_read, *actor_, available - 1)
                       : std::nullopt;
  const auto count = stage_->kernel.read(fd(), cut ? buffer.first(*cut) : buffer);
  if (count) own().consumed += *count;
  if (count ? *count == 0 : count.error() != would_block) pass_on_blame();
  // A short read means that the socket is drained (epoll(7)), so the rest has to arrive anew.
  if (cut) stage_->kernel.report_afresh(fd());
  return count;
}

Result<std::size_t> Socket::write(std::string_view bytes) {
  risk_reset();
  if (was_reset()) {
    const auto pending = take_error();
    return pending ? std::errc::broken_pipe : pending.error();
  }
  const auto cut = bytes.size() > 1 ? stage_->chance(Fault::short_write, *actor_, bytes.size() - 1)
                                    : std::nullopt;
  const auto count = stage_->kernel.write(fd(), bytes.substr(0, cut.value_or(bytes.size())));
  if (cut) stage_->kernel.report_afresh(fd());
  if (!count && count.error() != would_block) pass_on_blame();
  if (!count || *count == 0) return count;

  // These bytes carry the ACK that the peer may be waiting for.
  own().ack_due = {};
  if (own().awaits_ack) reveal(stage_->kernel, own());
  risk_delay(*count);
  peer().arrived += *count;
  if (peer().ack_due <= stage_->now()) peer().ack_due = stage_->now() + delayed_ack;
  return count;
}

void Socket::risk_delay(std::size_t size) {
  if (peer().awaits_ack && peer().arrived + size - *peer().hidden_from >= full_segment) flush();
  if (peer().hidden_from) return;  // they queue behind bytes that are already late
  const Duration until_ack = peer().ack_due - stage_->now();
  const bool may_wait = !own().no_delay && size < full_segment && until_ack > Duration::zero();
  if (may_wait && stage_->chance(Fault::nagle, *actor_)) {
    hide_from_peer(until_ack);
    peer().awaits_ack = true;
  } else if (const auto latency = stage_->chance(Fault::latency, *actor_)) {
    hide_from_peer(Duration{*latency});
  }
}

void Socket::hide_from_peer(Duration delay) {
  peer().hidden_from = peer().arrived;
  const std::shared_ptr<End> end{connection_, &peer()};
  stage_->kernel.schedule(delay, [end, number = ++end->delays](Kernel& kernel) {
    if (end->delays == number) reveal(kernel, *end);
  });
}

void Socket::flush() {
  if (peer().awaits_ack) reveal(stage_->kernel, peer());
}

void Socket::set_no_delay() {
  own().no_delay = true;
  flush();
}

void Socket::close() {
  flush();
  own().closed = true;
  stage_->kernel.close(std::exchange(own().fd, -1)).or_throw("closing a socket");
  connection_.reset();
}

}  // namespace ae::sim
