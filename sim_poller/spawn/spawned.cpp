// A spawned program's life: starting it, passing its calls on, and saying how it ended.
#include "sim_poller/spawn/spawned.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "sim_poller/runner/simulation.hpp"
#include "sim_poller/spawn/stack.hpp"

namespace ae::sim {
namespace {

constexpr std::uint64_t most_fruitless_calls = 100'000;  // each takes a few microseconds
constexpr int most_restarts = 3;                         // by faults, since each takes a real exec
constexpr std::size_t output_searched = 65'536;
constexpr int output_lines_shown = 10;

// Anything inherited would move the program's addresses from one shell to the next.
std::vector<std::string> environment_with(const std::vector<std::string>& chosen,
                                          const std::string& folder) {
  std::map<std::string, std::string> variables{{"HOME", folder}, {"TMPDIR", folder}, {"TZ", "UTC"}};
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) variables["LD_LIBRARY_PATH"] = path;
  for (const std::string& setting : chosen) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || setting.starts_with("LD_PRELOAD=")) {
      throw std::runtime_error{"its environment cannot hold " + in_quotes(setting)};
    }
    variables[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  // A sanitizer cannot start its symbolizer or its leak checker, which are processes.
  variables["ASAN_OPTIONS"] +=
      ":abort_on_error=1:symbolize=0:detect_leaks=0:verify_asan_link_order=0:print_legend=0";
  variables["UBSAN_OPTIONS"] += ":abort_on_error=1:symbolize=0:halt_on_error=1:print_stacktrace=1";

  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(name + '=' + value);
  return environment;
}

ProcessOptions process_options(const std::string& name, const SpawnOptions& options) {
  return {.name = name,
          .descriptor_limit = std::min(options.descriptor_limit, libc::most_descriptors)};
}

}  // namespace

Executable& Simulation::spawn(std::string name, std::vector<std::string> command,
                              SpawnOptions options) {
  std::unique_ptr<Spawned> made;
  try {
    made = std::make_unique<Spawned>(stage_, name, std::move(command), options);
  } catch (const std::runtime_error& error) {
    refuse("cannot spawn " + name + ": " + error.what());
  }
  Executable& executable = *made;
  wait_until_started(launch(std::move(made)));
  return executable;
}

Spawned::Spawned(Stage& stage, const std::string& name, std::vector<std::string> command,
                 const SpawnOptions& options)
    : Executable(stage, process_options(name, options), most_fruitless_calls),
      may_close_twice_(options.may_close_twice),
      second_processor_(options.second_processor),
      folder_(actor_.name) {
  if (command.empty()) throw std::runtime_error{"the command is empty"};
  launch_.program = host::find_program(command.front());
  launch_.arguments = std::move(command);
  launch_.environment = environment_with(options.environment, folder_.path());
  launch_.folder = folder_.path();
  for (const auto& [file, contents] : options.files) folder_.add(file, contents);
  ::fcntl(output_.get(), F_SETFL, O_APPEND);
}

void Spawned::run_main() {
  exit_status_.reset();
  output_of_earlier_lives_ = host::size_of(output_.get());
  try {
    folder_.sync_everything();
    libc::Channel& channel = child_.emplace().channel();
    channel.descriptor_limit = options_.descriptor_limit;
    channel.entropy = Random{stage_.kernel.random().next()};
    publish_time();
    child_->start(launch_, output_.get());
    if (second_processor_) child_->move_to_other_processors();
  } catch (const std::runtime_error& error) {
    return fail(Diagnosis::misuse, std::string{"cannot be started: "} + error.what());
  }
  guest_threads_[0] = {running_};
  serve_thread(0);
}

// The thread has been given its turn.
void Spawned::serve_thread(int slot) try {
  GuestCall call;
  while (await_call(slot, call) && call.number() != SYS_exit) {
    const long result = serve(slot, call);
    if (!is_alive() || stage_.failure()) break;
    const int signal = take_signal(slot);
    call.answer(child_->channel(), result);
    child_->channel().signal = signal;
    publish_time();
    child_->give_turn(slot);
  }
  guest_threads_.erase(slot);
} catch (const std::runtime_error& error) {  // of this machine, and no fault of the program's
  guest_threads_.erase(slot);
  fail(Diagnosis::misuse, std::string{"cannot be simulated: "} + error.what());
}

bool Spawned::await_call(int slot, GuestCall& call) {
  const Duration limit = stage_.rules.compute_limit;
  Child::Stop stop = child_->await(slot, limit);
  if (stop == Child::Stop::computes || stop == Child::Stop::sleeps) {
    stuck_ = stop;
    child_->demand_stack(slot);
    stop = child_->await(slot, limit);
  }
  if (stage_.is_aloud()) echo_output();
  if (stop != Child::Stop::asks) {
    const int status = child_->status();
    WIFSIGNALED(status) ? end(0, WTERMSIG(status), {}) : end(WEXITSTATUS(status), 0, {});
    return false;
  }
  if (call.read_from(child_->channel())) return true;
  fail(Diagnosis::died, "has overwritten the memory that it shares with the simulation");
  return false;
}

long Spawned::serve(int slot, GuestCall& call) {
  if (const Answer result = descriptor_call(slot, call)) return *result;
  if (const Answer result = socket_call(call)) return *result;
  if (const Answer result = thread_call(slot, call)) return *result;
  if (const Answer result = file_call(call)) return *result;
  if (const Answer result = life_call(call)) return *result;
  return not_modelled(name_of_call(call.number()));
}

Spawned::Answer Spawned::life_call(GuestCall& call) {
  const auto described = [&] {
    const std::string_view remark = call.text(1);
    return name_of_call(call.value(0)) + (remark.empty() ? "" : " ") + std::string{remark};
  };
  switch (call.number()) {
    case libc::hello: has_said_hello_ = true; return 0;
    case libc::refused: note_refusal(described()); return 0;
    case libc::unmodelled: return not_modelled(described());
    case libc::dies: end(0, call.integer(0), call.buffer<libc::Frame>(1)); return 0;
    case SYS_exit_group: end(call.integer(0) & 0xff, 0, {}); return 0;
    default: return std::nullopt;
  }
}

void Spawned::end(int status, int signal, std::span<const libc::Frame> stack) {
  if (stuck_ == Child::Stop::computes) {
    return fail(
        Diagnosis::endless_loop,
        uses_threads_
            ? "computes without end, or spins for another thread, which cannot run meanwhile"
            : "computes without end (if it needs longer, raise Rules::compute_limit)",
        stack);
  }
  if (stuck_) return fail(Diagnosis::misuse, "waits for something outside the simulation", stack);
  const std::string how = signal == 0 ? "exits with status " + std::to_string(status)
                                      : "is killed by " + name_of_signal(signal);
  if (!has_said_hello_) return fail(Diagnosis::misuse, "cannot be started: it " + how);
  stage_.note(actor_, [&] { return how; });
  constexpr int by_signal = 128;
  exit_status_ = signal == 0 ? status : by_signal + signal;
  const bool gives_up = signal == 0 && may_give_up_;
  const bool was_asked_to = signal == 0 ? status == 0 || sent_by_test_ != 0
                                        : (sent_by_test_ & libc::signal_bit(signal)) != 0;
  if (!gives_up && !was_asked_to) fail(Diagnosis::died, how, stack);
  be_killed();
  may_give_up_ = gives_up && sent_by_test_ == 0;
}

void Spawned::fail(Diagnosis diagnosis, const std::string& what,
                   std::span<const libc::Frame> stack) {
  const std::size_t size = host::size_of(output_.get());
  const std::string output = host::read_from(
      output_.get(), std::max(output_of_earlier_lives_, size - std::min(size, output_searched)));
  std::string details{sanitizer_report(output)};
  if (details.empty()) {
    details = text_of(stack, launch_.program);
    if (!output.empty())
      details.append("Its last output:\n").append(last_lines(output, output_lines_shown));
  }
  if (stage_.is_recording()) details = with_source_lines(details);  // too slow while shrinking
  std::string message = actor_.name + ' ' + what + '\n' + details;
  message.erase(message.find_last_not_of('\n') + 1);
  stage_.fail(actor_, diagnosis, message);
}

long Spawned::not_modelled(const std::string& what) {
  fail(Diagnosis::misuse, "calls " + what + ", which is not simulated");
  return -ENOSYS;
}

void Spawned::note_refusal(const std::string& what) {
  stage_.note(actor_, [&] { return "is refused: " + what; });
  constexpr std::size_t most_listed = 8;
  if (refused_.size() < most_listed) refused_.insert(what);
}

// A failure may be the simulation's doing, if the program needed what it was refused.
std::string Spawned::remarks() const {
  std::string list;
  for (const std::string& what : refused_) list += (list.empty() ? "" : "; ") + what;
  return list.empty() ? "" : "The simulation refused " + actor_.name + ": " + list;
}

void Spawned::publish_time() const {
  libc::Channel& channel = child_->channel();
  channel.monotonic_microseconds = stage_.now().time_since_epoch().count();
  const long lead = (stage_.kernel.wall_time() - stage_.now()).count();
  if (channel.wall_clock_lead != lead) channel.wall_clock_lead = lead;  // or its line would move
}

void Spawned::echo_output() {
  const std::string fresh = host::read_from(output_.get(), output_echoed_);
  output_echoed_ += fresh.size();
  std::fputs(without_controls(fresh).c_str(), stderr);
}

// While it starts, a power cut is of interest only to its files.
bool Spawned::may_be_disrupted() const {
  return restarts() < most_restarts && (is_up() || may_disrupt_start_);
}

// Linux never misreports a pipe, and a blocking read would not survive it.
bool Spawned::may_be_falsely_ready(const Entry& entry) const {
  const bool is_socket = entry.socket || entry.kind == Entry::Kind::listener;
  return is_socket && *stage_.kernel.non_blocking(entry.kernel_fd);
}

void Spawned::lose_power(std::uint64_t unsynced_bytes) { folder_.lose_unsynced(unsynced_bytes); }

// A program that is still running at the end is killed, so it cannot be blamed for what it holds.
void Spawned::destroy_program() {
  close_everything();
  child_.reset();
  has_said_hello_ = false;
  guest_threads_.clear();
  futex_waiters_.clear();
  open_files_.clear();
  pending_ = sent_by_test_ = 0;
}

}  // namespace ae::sim
