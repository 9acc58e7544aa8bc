#include "conformance/ae/foreign_subject.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "conformance/ae/agent_process.hpp"
#include "conformance/ae/channel.hpp"
#include "conformance/ae/received_traces.hpp"
#include "properties/scenario/trace_text.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using namespace properties;
using channel::Command;
using channel::Reply;

constexpr Watchdog::Limits limits_for_starting{.processor_time = 10s, .time_asleep = 3s};
// A sound loop needs about a hundredth of this processor time.
Watchdog::Limits limits_for(const Scenario& scenario) {
  const auto churns = std::ranges::count(scenario.steps, Op::churn, &Step::op);
  return {100ms + std::ssize(scenario.steps) * 500us + churns * 3s, 2s};
}

// Sealed, so that the subject cannot cut it short under the judge.
RealDescriptor shared_file() {
  RealDescriptor file =
      own(memfd_create("ae-conform", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create");
  posix::status(ftruncate(file.get(), channel::results_offset + sizeof(channel::Results)))
      .or_throw("ftruncate");
  posix::status(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
      .or_throw("sealing a file");
  return file;
}

template <class T>
class Mapped {
 public:
  Mapped(const RealDescriptor& file, off_t offset)
      : address_(mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), offset)) {
    if (address_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  }
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;
  ~Mapped() { munmap(address_, sizeof(T)); }

  T* operator->() const { return static_cast<T*>(address_); }
  T& operator*() const { return *operator->(); }

 private:
  void* address_;
};

std::string why_it_did_not_start(Died death, const std::string& errors) {
  if (death.fate == Fate::exited && !errors.empty()) {
    return fmt::format(
        "it did not start: {:?}. Check that it loads here, with every library and symbol it needs",
        errors);
  }
  return fmt::format(
      "it {} while it was being loaded, before any ae function was called{}. Look at its "
      "constructors",
      text(death), errors.empty() ? "" : fmt::format(", and said {:?}", errors));
}

class ForeignSubject final : public Subject {
 public:
  ForeignSubject(Binary binary, Observer observer)
      : binary_(std::move(binary)), observer_(std::move(observer)) {
    request_->entry_points = binary_.entry_points;
    request_->wants_stacks = observer_.on_death != nullptr;
    start();
  }

  [[nodiscard]] Dialect declared_dialect() const override { return declared_; }
  [[nodiscard]] bool is_fresh() const override { return is_fresh_; }

  [[nodiscard]] std::unique_ptr<Subject> twin() const override { return start_subject(binary_); }

  Trace run(const Scenario& scenario, const Dialect& dialect) override {
    return run_several({&scenario, 1}, dialect).front();
  }

  std::vector<Trace> run_several(std::span<const Scenario> scenarios,
                                 const Dialect& dialect) override {
    scenarios = post(spoils_traces_ ? scenarios.first(1) : scenarios, dialect);
    const auto answer = await_traces(scenarios);
    const auto* const reply = std::get_if<Reply>(&answer);
    const bool was_cut_short = reply == nullptr || reply->kind == Reply::Kind::worker_ended;
    const bool is_sound = received_.read(*results_, scenarios.size(), was_cut_short);
    spoils_traces_ |= !is_sound;
    if (reply == nullptr) {
      received_.end_last_with(std::get<Died>(answer));
      start();
    } else if (was_cut_short) {
      received_.end_last_with(death_from(reply->value));
      const Crash crash = std::exchange(results_->crash, {});
      excuse_missing_symbol(crash, binary_);
      if (observer_.on_death) observer_.on_death(crash);
      await_next_worker();
    } else {
      if (!is_sound) received_.end_last_with({Fate::overwrote_the_trace});
      if (reply->kind == Reply::Kind::worker_retires) await_next_worker();
      if (!is_sound) refresh();
    }
    return received_.traces();
  }

  void refresh() override {
    if (is_fresh_) return;
    agent_->tell({Command::Kind::quit, worker_});
    await_next_worker();
  }

 private:
  // Gives the worker as many as fit in a request, and returns those.
  std::span<const Scenario> post(std::span<const Scenario> scenarios, const Dialect& dialect) {
    std::size_t count = 0;
    for (std::size_t steps = 0; const Scenario& scenario : scenarios) {
      if (count == most_at_once || steps + scenario.steps.size() > most_steps) break;
      request_->scenarios[count++] = {scenario.seed, steps, scenario.steps.size()};
      std::ranges::copy(scenario.steps, std::span{request_->steps}.subspan(steps).begin());
      steps += scenario.steps.size();
    }
    request_->scenario_count = count;
    request_->dialect = dialect;
    if (observer_.abort_at) request_->abort_at = observer_.abort_at();
    results_->running = 0;
    results_->records.front().seal = channel::end_mark_at(0);
    agent_->tell({Command::Kind::run, worker_});
    is_fresh_ = false;
    return scenarios.first(count);
  }

  // Each scenario has its own time limits.
  std::variant<Reply, Died> await_traces(std::span<const Scenario> scenarios) {
    std::size_t watched = 0;
    Watchdog watchdog{worker_, limits_for(scenarios.front())};
    return agent_->listen([&] {
      if (const std::size_t running = results_->running;
          running > watched && running < scenarios.size()) {
        watched = running;
        watchdog = {worker_, limits_for(scenarios[watched])};
      }
      return watchdog.verdict();
    });
  }

  // From nothing: whatever is left of an earlier start is ended.
  void start() {
    agent_.reset();
    agent_.emplace(binary_, memory_.get());
    if (const auto death = await_worker()) {
      excuse_missing_symbol(Crash{results_->crash}, binary_);
      throw CannotJudge(why_it_did_not_start(*death, agent_->errors()));
    }
  }

  // A subject can end or stop the agent too.
  void await_next_worker() {
    if (await_worker()) start();
  }

  std::optional<Died> await_worker() {
    Watchdog watchdog{agent_->id(), limits_for_starting};
    for (;;) {
      const auto answer = agent_->listen([&] { return watchdog.verdict(); });
      if (const auto* death = std::get_if<Died>(&answer)) return *death;
      const Reply& reply = std::get<Reply>(answer);
      if (reply.kind == Reply::Kind::cannot_fork) {
        throw CannotJudge(
            fmt::format("this machine refuses to start another process ({}): see ulimit -u",
                        std::generic_category().message(reply.value)));
      }
      if (reply.kind != Reply::Kind::worker_started) continue;
      worker_ = reply.value;
      declared_ = reply.declared;
      declared_.backend_name.back() = '\0';
      declared_.wide_periods = binary_.entry_points.declares_wide_periods;
      declared_.has_own_process = is_fresh_ = true;
      return std::nullopt;
    }
  }

  Binary binary_;
  Observer observer_;
  RealDescriptor memory_ = shared_file();
  Mapped<channel::Request> request_{memory_, 0};
  Mapped<channel::Results> results_{memory_, channel::results_offset};
  std::optional<AgentProcess> agent_;
  ReceivedTraces received_;
  Dialect declared_;
  pid_t worker_ = 0;
  bool is_fresh_ = false;
  bool spoils_traces_ = false;  // so that it gets one scenario at a time, and can spoil no other's
};

}  // namespace

std::unique_ptr<Subject> start_subject(const Binary& binary, Observer observer) {
  return std::make_unique<ForeignSubject>(binary, std::move(observer));
}

}  // namespace ae::conformance
