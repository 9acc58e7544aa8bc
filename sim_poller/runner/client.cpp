#include "sim_poller/runner/client.hpp"

#include <algorithm>
#include <utility>

namespace ae::sim {
namespace {

constexpr std::chrono::milliseconds retry_delay{10};
constexpr std::size_t read_size = 4'096;

std::string destination_of(const Address& address) {
  return (address.family == Family::local ? "" : "port ") + to_string(address);
}

}  // namespace

Audience::Audience(Stage& stage)
    : epoll(stage.kernel.epoll_create().or_throw("epoll_create")), buffer(read_size) {}

Client::Client(Stage& stage, Audience& audience, std::string_view name, std::uint64_t number)
    : stage_(stage), audience_(audience), actor_(stage.new_actor(name)), number_(number) {}

// ---- Writing the script -------------------------------------------------------------------------

Client& Client::connect(std::uint16_t port) { return connect(Address::ipv4({port})); }
Client& Client::connect(Address address) { return add(Connect{std::move(address)}); }
Client& Client::send(std::string bytes) { return add(Send{std::move(bytes), true}); }
Client& Client::send_without_reading(std::string bytes) {
  return add(Send{std::move(bytes), false});
}
Client& Client::expect(std::string bytes, Timeout within) {
  return add(Expect{std::move(bytes), within});
}
Client& Client::expect_end() { return add(ToEnd{false}); }
Client& Client::receive(Framing framing) { return add(std::move(framing)); }
Client& Client::receive_to_end() { return add(ToEnd{true}); }
Client& Client::sleep(Delay delay) { return add(delay); }
Client& Client::shut_down() { return add(Close::half); }
Client& Client::close() { return add(Close::whole); }
Client& Client::abort() { return add(Close::abortive); }
Client& Client::then(Action action) { return add(std::move(action)); }

Client& Client::receive(std::size_t count) {
  return receive([count](std::string_view) { return count; });
}

Client& Client::receive_until(std::string delimiter) {
  return receive([delimiter = std::move(delimiter), from = std::size_t{0}](
                     std::string_view bytes) mutable -> std::optional<std::size_t> {
    const std::size_t found = bytes.find(delimiter, from);
    if (found != std::string_view::npos) return found + delimiter.size();
    from = bytes.size() - std::min(bytes.size(), delimiter.size());
    return std::nullopt;
  });
}

Client& Client::on_lost(Action action) {
  on_lost_ = std::move(action);
  return *this;
}

Client& Client::add(Step step) {
  if (insert_at_) {
    steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>((*insert_at_)++), std::move(step));
    return *this;
  }
  steps_.push_back(std::move(step));
  if (!std::exchange(counted_, true)) ++tally_->unfinished;
  wake();
  return *this;
}

// ---- Following it -------------------------------------------------------------------------------

void Client::answer(const Socket& accepted, const Action& script) {
  tally_ = &audience_.answerers;
  stage_.note(actor_, [] { return "accept"; });
  take_up(accepted);
  then(script);
}

void Client::take_up(const Socket& socket) {
  socket_ = socket;
  constexpr Events edges = Events::in | Events::out | Events::edge_triggered;
  stage_.kernel.epoll_ctl(audience_.epoll, EpollOp::add, socket_.fd(), edges, number_)
      .or_throw("watching a client");
  socket_.set_no_delay();
  received_.clear();
  reply_begin_ = taken_ = 0;
  ended_ = lost_ = false;
  ++stage_.progress;
}

void Client::wake() {
  if (counted_ && !std::exchange(runnable_, true)) audience_.runnable.push_back(this);
}

void Client::pause(Duration delay) {
  paused_ = true;
  stage_.kernel.schedule(delay, [this](Kernel&) {
    paused_ = false;
    wake();
  });
}

void Client::take_turn() {
  runnable_ = false;
  if (paused_) return;
  if (const auto stall = finished() ? std::nullopt : stage_.chance(Fault::stall, actor_)) {
    return pause(Duration{*stall});
  }
  while (!finished() && !stage_.failure()) {
    const Outcome outcome = std::visit([this](auto& step) { return take(step); }, steps_.front());
    if (outcome == Outcome::waiting) return;
    if (outcome == Outcome::cut_off) lose_connection();
  }
  if (std::exchange(counted_, false)) --tally_->unfinished;
}

void Client::finish_step() {
  steps_.pop_front();
  begun_ = false;
  done_ = 0;
  tally_->latest_advance = stage_.now();
}

void Client::act(const Action& action) {
  insert_at_ = 0;
  if (action) action(*this);
  insert_at_.reset();
}

void Client::lose_connection() {
  stage_.note(actor_, [] { return "has lost its connection"; });
  lost_ = true;
  hang_up();
  do {
    finish_step();
  } while (!finished() && !std::holds_alternative<Connect>(steps_.front()));
  act(Action{on_lost_});
}

void Client::hang_up() {
  if (!socket_) return;
  stage_.note(actor_, [] { return "close"; });
  socket_.close();
  ++stage_.progress;
}

Client::Outcome Client::take(const Connect& step) {
  if (!std::exchange(begun_, true)) {
    hang_up();
    stage_.note(actor_, [&] { return "connect " + to_string(step.address); });
    const int fd = stage_.kernel.socket(step.address.family).or_throw("a client's socket");
    const auto socket = Socket::connect(stage_, actor_, Socket::Owner::client, fd, step.address);
    if (!socket) {
      stage_.kernel.close(fd).or_throw("closing a socket");
      return retry_or_fail(step, socket.error(), /*by_fault=*/false);
    }
    take_up(*socket);
  }
  if (!has(stage_.kernel.readiness(socket_.fd()), Events::out)) return Outcome::waiting;
  const auto connected = socket_.take_error();
  if (!connected) return retry_or_fail(step, connected.error(), socket_.was_refused());
  finish_step();
  return Outcome::done;
}

Client::Outcome Client::retry_or_fail(const Connect& step, std::errc cause, bool by_fault) {
  if (!by_fault && stage_.disruptions == 0) {
    return fail(Diagnosis::check_failed,
                "cannot connect to " + destination_of(step.address) + ": " + name_of(cause));
  }
  if (socket_) socket_.close();
  begun_ = false;
  pause(retry_delay);
  return Outcome::waiting;
}

Client::Outcome Client::take(const Send& step) {
  if (!socket_) return fail(Diagnosis::misuse, "sends with no connection: connect first");
  const std::string_view rest = std::string_view{step.bytes}.substr(done_);
  const auto count = socket_.write(rest);
  if (count) {
    const std::string_view sent = rest.substr(0, *count);
    stage_.note(actor_, [&] { return "send " + in_quotes(sent); }, sent);
    done_ += *count;
    ++stage_.progress;
    tally_->latest_advance = stage_.now();
  }
  if (count ? done_ < step.bytes.size() : count.error() == would_block) {
    if (count) wake();  // the program gets a turn between the pieces
    if (step.reads) read_available();
    return Outcome::waiting;
  }
  if (!count && socket_.faults_are_to_blame()) return Outcome::cut_off;
  finish_step();
  return Outcome::done;
}

Client::Outcome Client::take(const Expect& step) {
  if (!std::exchange(begun_, true) && step.within) {
    deadline_ = stage_.now() + Delay{*step.within};
    stage_.kernel.schedule(deadline_ - stage_.now(), [this](Kernel&) { wake(); });
  }
  read_available(step.bytes.size());
  const std::string_view got = untaken().substr(0, step.bytes.size());
  const std::string_view wanted = step.bytes;
  if (got.substr(done_) != wanted.substr(done_, got.size() - done_)) {
    const auto same =
        static_cast<std::size_t>(std::ranges::mismatch(got, wanted).in1 - got.begin());
    const std::size_t from = same < 32 ? 0 : same;  // or the quotations would look alike
    return fail(Diagnosis::check_failed,
                "expected " + in_quotes(wanted.substr(from)) + " and received " +
                    in_quotes(untaken().substr(from)) +
                    (from == 0 ? "" : ", after " + std::to_string(from) + " B that match"));
  }
  done_ = got.size();
  if (done_ == wanted.size()) return take_reply(done_);
  if (step.within && stage_.now() >= deadline_ && !ended_) {
    return fail(Diagnosis::check_failed, status() + " after " + to_string(*step.within));
  }
  return wait_for_more();
}

Client::Outcome Client::take(const Framing& step) {
  read_available();
  const auto size = step(untaken());
  return size && *size <= untaken().size() ? take_reply(*size) : wait_for_more();
}

Client::Outcome Client::take(ToEnd step) {
  read_available();
  if (!step.bytes_allowed && !untaken().empty()) {
    return fail(Diagnosis::check_failed, "expected the end and received " + in_quotes(untaken()));
  }
  const bool is_whole = socket_ && ended_ && !socket_.faults_are_to_blame();
  return is_whole ? take_reply(untaken().size()) : wait_for_more();
}

Client::Outcome Client::take(Delay step) {
  if (!std::exchange(begun_, true)) {
    ++tally_->sleeping;
    pause(step.length());
    return Outcome::waiting;
  }
  --tally_->sleeping;
  finish_step();
  return Outcome::done;
}

Client::Outcome Client::take(Close step) {
  if (socket_ && step == Close::half) {
    stage_.note(actor_, [] { return "shutdown"; });
    static_cast<void>(stage_.kernel.shutdown(socket_.fd(), Shutdown::write));  // unless reset
  } else {
    if (socket_ && step == Close::abortive) socket_.reset();
    hang_up();
  }
  finish_step();
  return Outcome::done;
}

Client::Outcome Client::take(Action& step) {
  const Action action = std::move(step);
  finish_step();
  act(action);
  return Outcome::done;
}

// Reads until `enough` bytes wait to be taken, or no more can be had for now.
void Client::read_available(std::size_t enough) {
  while (socket_ && !ended_ && untaken().size() < enough) {
    const auto count = socket_.read(audience_.buffer);
    if (count.error() == would_block) return;
    const std::string_view bytes{audience_.buffer.data(), count ? *count : 0};
    const auto make_text = [&] {
      if (!count) return "receive " + name_of(count.error());
      return "receive " + (bytes.empty() ? "end" : in_quotes(bytes));
    };
    stage_.note(actor_, make_text, bytes);
    received_ += bytes;
    ended_ = bytes.empty();
    ++stage_.progress;
    tally_->latest_advance = stage_.now();
  }
}

Client::Outcome Client::take_reply(std::size_t size) {
  reply_begin_ = std::exchange(taken_, taken_ + size);
  finish_step();
  return Outcome::done;
}

Client::Outcome Client::wait_for_more() {
  if (!socket_) return fail(Diagnosis::misuse, "receives with no connection: connect first");
  if (!ended_) return Outcome::waiting;
  if (is_answerer() || socket_.faults_are_to_blame()) return Outcome::cut_off;
  return fail(Diagnosis::check_failed, status() + ", but the connection has ended");
}

Client::Outcome Client::fail(Diagnosis diagnosis, const std::string& message) {
  stage_.fail(actor_, diagnosis, actor_.name + ' ' + message);
  return Outcome::waiting;
}

std::string_view Client::untaken() const { return std::string_view{received_}.substr(taken_); }

std::string_view Client::reply() const {
  return std::string_view{received_}.substr(reply_begin_, taken_ - reply_begin_);
}

std::string Client::status() const {
  const Step& step = steps_.front();
  if (const auto* connecting = std::get_if<Connect>(&step)) {
    return "waits to connect to " + destination_of(connecting->address);
  }
  if (const auto* sending = std::get_if<Send>(&step)) {
    return "waits to send " + in_quotes(std::string_view{sending->bytes}.substr(done_));
  }
  if (const auto* expecting = std::get_if<Expect>(&step)) {
    return "waits for " + in_quotes(std::string_view{expecting->bytes}.substr(done_));
  }
  if (std::holds_alternative<Delay>(step)) return "sleeps";
  if (std::holds_alternative<ToEnd>(step)) return "waits for the connection to end";
  return "waits for a whole reply and has " + in_quotes(untaken());
}

}  // namespace ae::sim
