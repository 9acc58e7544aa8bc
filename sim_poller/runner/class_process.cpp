#include "sim_poller/runner/class_process.hpp"

#include <map>
#include <utility>

#include "ae/system_environment.hpp"
#include "real_pollers/epoll.hpp"

namespace ae::sim {
namespace {

constexpr std::uint64_t most_calls_that_achieve_nothing = 10'000'000;
constexpr std::size_t most_timers = 1'000'000;

}  // namespace

// The system under the loop's poller. Its epoll set has no number in the process, so that the
// program's descriptors are all its own, and start at 3.
class ClassProcess::Epoll {
 public:
  using EpollEvent = Kernel::EpollEvent;

  explicit Epoll(ClassProcess& process) : process_(process) {}

  Result<int> epoll_create() { return process_.stage_.kernel.epoll_create(); }
  Result<> close(int set) { return process_.stage_.kernel.close(set); }

  Result<> epoll_ctl(int set, EpollOp op, int fd, Events events, std::uint64_t data) {
    const Events trigger = when(process_.options_.edge_triggered, Events::edge_triggered);
    return process_.change_watch(op, fd, {set, events | trigger, data});
  }

  Result<int> epoll_wait(int set, std::span<EpollEvent> ready, int milliseconds) {
    const auto count = process_.wait_on(set, ready, from_milliseconds(milliseconds));
    if (!process_.is_alive()) process_.loop_->after_sleep({});  // it never wakes from this one
    return count;
  }

 private:
  ClassProcess& process_;
};

class ClassProcess::SimulatedEnvironment final : public SystemEnvironment<Process> {
 public:
  explicit SimulatedEnvironment(ClassProcess& process)
      : SystemEnvironment(process), epoll_(process) {}

  Loop& loop() override { return loop_; }
  [[nodiscard]] const char* poller_name() const override { return "sim"; }

  Result<> on_signal(int number, Hook hook) override {
    if (!hook || number < 1) return std::errc::invalid_argument;
    signal_hooks[number] = std::move(hook);
    return {};
  }

  std::map<int, Hook> signal_hooks;

 private:
  Result<> change(int fd, Mask before, Mask after) override {
    return poller_.change(fd, before, after);
  }
  Result<> poll(Timeout timeout, std::vector<Ready>& batch) override {
    return poller_.poll(timeout, batch);
  }

  Epoll epoll_;
  EpollPoller<Epoll> poller_{epoll_};
  Loop loop_{*this, any_descriptor};
};

ClassProcess::ClassProcess(Stage& stage, const ProcessOptions& options, Factory factory)
    : Process(stage, options, most_calls_that_achieve_nothing), factory_(std::move(factory)) {}

ClassProcess::~ClassProcess() {
  state_ = State::dead;
  destroy_program();
}

void ClassProcess::run_main() {
  environment_ = std::make_unique<SimulatedEnvironment>(*this);
  loop_ = &environment_->loop();
  program_ = factory_(*environment_);
  become_up();
  if (!is_up()) return;
  const Result<> ran = loop_->run();
  if (!is_up()) return;
  ran.or_throw("polling");
  state_ = State::exiting;
}

void ClassProcess::begins_to_wait() {
  if (state_ == State::starting || running_ == nullptr) {
    stage_.fail(actor_, Diagnosis::misuse,
                actor_.name + " runs its own loop, which is the simulation's job. Only a handler " +
                    "may do so");
    throw Abandoned{};
  }
  if (loop_->timer_count() > most_timers) {
    stage_.fail(actor_, Diagnosis::timers_piling_up, actor_.name + " has over a million timers");
  }
}

void ClassProcess::receive_signal(int number) {
  const auto hook = environment_->signal_hooks.find(number);
  if (hook == environment_->signal_hooks.end()) {
    stage_.note(actor_, [] { return "has no hook for it, and ends"; });
    return be_killed();
  }
  loop_->after(Duration::zero(), hook->second);
  interrupt();
}

void ClassProcess::lose_power(std::uint64_t unsynced_bytes) {
  for (const std::string& path : written_files_) stage_.kernel.lose_unsynced(path, unsynced_bytes);
}

void ClassProcess::destroy_program() {
  program_.reset();
  if (environment_) environment_->signal_hooks.clear();  // while what they captured has its loop
  environment_.reset();
  loop_ = nullptr;
}

}  // namespace ae::sim
