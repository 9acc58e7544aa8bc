#include "sim_poller/runner/simulation.hpp"

#include <algorithm>

#include "sim_poller/runner/class_process.hpp"

namespace ae::sim {
namespace {

// What a round of turns takes if anything moved: about a trip over loopback. Without it, two
// programs that talk for ever would hold time still.
constexpr Duration round_time{10};

}  // namespace

Simulation::Simulation(Injector faults, const Rules& rules, Recording recording)
    : stage_(std::move(faults), rules, recording), random_(Random{seed()}.next()) {}

Outcome Simulation::once(const Test& test, Injector faults, const Rules& rules,
                         Recording recording) {
  Simulation simulation{std::move(faults), rules, recording};
  Stage& stage = simulation.stage_;
  try {
    test(simulation);
  } catch (const Abandoned&) {  // the cause is on record
  } catch (...) {
    stage.fail(stage.test, Diagnosis::exception, "the test threw: " + current_exception_text());
  }
  if (!simulation.ended_) {
    stage.fail(stage.test, Diagnosis::misuse, "the test returned without calling run()");
  } else if (simulation.audience_.callers.unfinished > 0) {
    stage.fail(stage.test, Diagnosis::misuse,
               "a client has steps left after run(): script it earlier");
  }
  simulation.destroy_programs();
  return {simulation.failure(), stage.schedule(), std::move(stage.timeline())};
}

std::optional<Failure> Simulation::failure() const {
  std::optional<Failure> failure = stage_.failure();
  for (const auto& process : processes_) {
    const std::string remarks = failure ? process->remarks() : "";
    if (!remarks.empty()) failure->message += '\n' + remarks;
  }
  return failure;
}

Process& Simulation::launch(const ProcessOptions& options, ClassProcess::Factory factory) {
  return launch(std::make_unique<ClassProcess>(stage_, options, std::move(factory)));
}

Process& Simulation::launch(std::unique_ptr<Process> process) {
  if (ended_) refuse("nothing starts after run()");
  Process& launched = *processes_.emplace_back(std::move(process));
  launched.start();
  return launched;
}

// It runs alone, until it is up and each of its threads waits.
void Simulation::wait_until_started(Process& process) {
  const Instant limit = stage_.now() + Delay{stage_.rules.patience};
  for (std::uint64_t turn = 0; turn < stage_.rules.spin_limit && !stage_.failure(); ++turn) {
    if (process.take_turn()) continue;
    if (process.state_ != Process::State::starting || stage_.now() >= limit) return;
    stage_.kernel.sleep(std::min(process.wake_at(), limit) - stage_.now());
  }
}

void Simulation::listen(std::string_view name, std::uint16_t port, Client::Action script,
                        int backlog) {
  const auto fd = stage_.kernel.listen({port}, backlog);
  if (!fd) refuse("cannot listen on port " + std::to_string(port) + ": " + name_of(fd.error()));
  if (script) listeners_.push_back({std::string{name}, *fd, std::move(script)});
}

void Simulation::answer_connections() {
  for (const auto& [name, fd, script] : listeners_) {
    while (has(stage_.kernel.readiness(fd), Events::in)) {
      Client& peer = client(name);
      const auto accepted = Socket::accept(stage_, peer.actor_, Socket::Owner::client, fd);
      peer.answer(accepted.or_throw("a scripted accept"), script);
    }
  }
}

Client& Simulation::client(std::string_view name) {
  return clients_.emplace_back(stage_, audience_, name, clients_.size());
}

void Simulation::always(std::string claim, std::function<bool()> holds) {
  invariants_.push_back({std::move(claim), std::move(holds)});
}

bool Simulation::check(bool condition, std::string_view claim) {
  if (!condition) stage_.fail(stage_.test, Diagnosis::check_failed, claim);
  return condition;
}

void Simulation::note(std::string_view text) {
  if (!stage_.in_dead_process) stage_.note(stage_.test, [text] { return std::string{text}; });
}

void Simulation::refuse(std::string_view misuse) {
  stage_.fail(stage_.test, Diagnosis::misuse, misuse);
  throw Abandoned{};
}

// Programs may refer to the test's variables, so they are destroyed before the test is unwound.
void Simulation::run_phase(const auto& phase) {
  if (running_) refuse("a callback asked the simulation to run");
  if (ended_) refuse("nothing runs after run()");
  running_ = true;
  try {
    check_invariants();
    phase();
  } catch (const Abandoned&) {  // the cause is on record
  } catch (...) {
    stage_.fail(stage_.test, Diagnosis::exception, "a callback threw: " + current_exception_text());
  }
  running_ = false;
  if (!stage_.failure()) return;
  destroy_programs();
  throw Abandoned{};
}

void Simulation::run() {
  run_phase([this] {
    await_clients();
    stop_faults();
    drain();
    destroy_programs();
  });
}

void Simulation::run_clients() {
  run_phase([this] { await_clients(); });
}

void Simulation::run_for(Delay duration) {
  run_phase([this, end = stage_.now() + duration] {
    while (!stage_.failure() && stage_.now() <= end) {
      if (take_turns()) continue;
      if (stage_.now() == end) return;
      sleep_until(end);
    }
  });
}

void Simulation::await_clients() {
  const Rules& rules = stage_.rules;
  const Instant limit = stage_.now() + Delay{rules.time_limit};
  audience_.callers.latest_advance = stage_.now();
  while (audience_.callers.unfinished > 0 && !stage_.failure()) {
    const bool busy = take_turns();
    if (audience_.callers.unfinished == 0) return;
    // The others may be waiting for what a sleeping client will do.
    const Instant out_of_patience = audience_.callers.sleeping > 0
                                        ? limit
                                        : audience_.callers.latest_advance + Delay{rules.patience};
    if (!busy && stage_.now() < std::min(limit, out_of_patience)) {
      sleep_until(std::min(limit, out_of_patience));
    } else if (stage_.now() >= limit) {
      fail_as_blocked("when Rules::time_limit runs out");
    } else if (stage_.now() >= out_of_patience) {
      if (stage_.is_calm()) fail_as_blocked("after the faults have stopped");
      stop_faults();
      audience_.callers.latest_advance = stage_.now();
    }
  }
}

void Simulation::fail_as_blocked(const std::string& how_long) {
  const auto waiting = std::ranges::find_if(
      clients_, [](const Client& client) { return !client.finished() && !client.is_answerer(); });
  if (waiting == clients_.end()) return;
  std::string message = waiting->name() + ' ' + waiting->status() + ' ' + how_long;
  if (audience_.callers.unfinished > 1) {
    message += ", and " + std::to_string(audience_.callers.unfinished - 1) + " more are waiting";
  }
  for (const auto& process : processes_) message += "; " + process->status();
  stage_.fail(waiting->actor_, Diagnosis::blocks_for_ever, message);
}

void Simulation::drain() {
  // An idle connection is a state worth a look, and a program may spin only while it lasts.
  const Instant settled_by = stage_.now() + Delay{std::chrono::milliseconds{1}};
  while (!stage_.failure() && stage_.now() < settled_by && take_turns()) {
  }
  if (stage_.failure()) return;
  for (Client& client : clients_) {
    if (!client.is_answerer()) client.hang_up();
  }
  const Instant limit = stage_.now() + Delay{stage_.rules.patience};
  while (!stage_.failure() && stage_.now() < limit) {
    if (take_turns()) continue;
    if (std::ranges::all_of(processes_, &Process::is_settled)) return;
    sleep_until(limit);
  }
  for (const auto& process : processes_) {
    if (const auto left = process->leftovers()) {
      stage_.fail(process->actor_, left->diagnosis, left->message);
    }
  }
}

// One round. False if nobody had anything to do.
bool Simulation::take_turns() {
  const std::uint64_t progress = stage_.progress;
  bool busy = give_clients_turns();
  // By index, because a callback may start a process.
  for (std::size_t i = 0; i < processes_.size() && !stage_.failure(); ++i) {
    if (!processes_[i]->take_turn()) continue;
    busy = true;
    check_invariants();
  }
  if (stage_.progress != progress && !stage_.failure()) stage_.kernel.sleep(round_time);
  return busy;
}

bool Simulation::give_clients_turns() {
  answer_connections();
  if (audience_.callers.unfinished + audience_.answerers.unfinished == 0) return false;
  client_events_.resize(clients_.size());
  const int count = stage_.kernel.epoll_wait(audience_.epoll, client_events_, 0).or_throw("wait");
  for (const auto& event : std::span{client_events_}.first(static_cast<std::size_t>(count))) {
    Client& client = clients_[event.data.u64];
    client.socket_.visible(Events{event.events});
    client.wake();
  }
  clients_in_turn_.clear();
  std::swap(clients_in_turn_, audience_.runnable);
  for (Client* client : clients_in_turn_) {
    if (stage_.failure()) break;
    client->take_turn();
    check_invariants();
  }
  return !clients_in_turn_.empty();
}

// Or until a process is due, or until the kernel has done the next thing that is scheduled.
void Simulation::sleep_until(Instant limit) {
  for (const auto& process : processes_) limit = std::min(limit, process->wake_at());
  if (limit <= stage_.now()) return;
  int looks = 0;
  const auto after_one_event = [&looks] { return Kernel::Collected{looks++}; };
  constexpr Duration longest = longest_wait;
  stage_.kernel.wait(std::min(limit - stage_.now(), longest), after_one_event).or_throw("sleeping");
}

void Simulation::check_invariants() {
  for (const Invariant& invariant : invariants_) {
    if (!stage_.failure()) check(invariant.holds(), invariant.claim);
  }
}

void Simulation::destroy_programs() {
  ended_ = true;
  stop_faults();
  for (std::size_t i = processes_.size(); i-- > 0;) processes_[i]->exit();
}

}  // namespace ae::sim
