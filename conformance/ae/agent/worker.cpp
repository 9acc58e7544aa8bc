#include "conformance/ae/agent/worker.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "conformance/ae/agent/heap.hpp"
#include "properties/subjects/interpreter.hpp"
#include "properties/subjects/sim_world.hpp"
#include "sim_poller/libc/libc_calls.hpp"

namespace ae::conformance {
namespace {

using namespace properties;
using channel::Reply;

// A worker that has leaked this much makes way for a fresh one.
constexpr long most_growth_in_kibibytes = 64L * 1024;
constexpr int most_leaked_descriptors = 16;
constexpr int most_counted_descriptors = 96;

const channel::Request* request = nullptr;
channel::Results* results = nullptr;
bool has_forked = false;

class SharedTrace final : public Recorder {
 public:
  void append_at_the_end(const Event& event) { append({latest_, event}); }

  void begin_at(std::size_t start) {
    start_ = start;
    clear();
  }
  [[nodiscard]] std::size_t end() const { return start_ + size(); }

 private:
  void store(std::size_t index, const Record& record) override {
    const std::size_t place = start_ + index;
    results->records[place + 1].seal = channel::end_mark_at(place + 1);
    channel::SealedRecord& stored = results->records[place];
    std::atomic_signal_fence(std::memory_order_release);  // the worker may be killed at any point
    stored.record = record;
    stored.seal = channel::seal_of(stored.record, place);
    latest_ = record.at;
    if (index == request->abort_at) std::abort();
    if (index + 1 == longest_trace) _exit(EXIT_FAILURE);  // the subject may never return
  }

  std::size_t start_ = 0;
  Micros latest_{};
};

SharedTrace trace;

class NoTrace final : public Recorder {
  void store(std::size_t /*index*/, const Record& /*record*/) override {}
};

struct AgentWorld final : SimWorld {
  using SimWorld::SimWorld;

  DescriptorsSeen count_descriptors() override {
    DescriptorsSeen seen = SimWorld::count_descriptors();
    seen.lost += sim::count_stray_closes();
    return seen;
  }

  [[nodiscard]] std::int64_t heap_bytes() const override { return heap::live_bytes(); }
};

// With a signal, so that there is a stack to show.
[[noreturn]] void die_of(Fate fate) {
  trace.append_at_the_end(Died{fate});
  std::abort();
}

// The kernel gives out the lowest free number, so leaked ones are among the lowest.
int count_real_descriptors(int below) {
  std::array<pollfd, most_counted_descriptors> all{};
  const auto low = std::span{all}.first(std::min(static_cast<std::size_t>(below), all.size()));
  for (int fd = 0; pollfd& entry : low) entry.fd = fd++;
  timespec at_once{};
  syscall(SYS_ppoll, low.data(), low.size(), &at_once, nullptr, 0);
  return static_cast<int>(
      std::ranges::count_if(low, [](const pollfd& entry) { return entry.revents != POLLNVAL; }));
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// A child of the subject must not write the trace or answer for the worker, nor outlive it.
void isolate_forked_child() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  static_cast<void>(mmap(results, sizeof *results, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  sim::divert_libc_calls_to(nullptr);
  close(channel::socket_fd);
}

class Worker {
 public:
  explicit Worker(const Api& api) : api_(api) {}

  void run_request() {
    trace.begin_at(0);
    for (std::size_t index = 0; index < request->scenario_count; ++index) {
      if (trace.end() > channel::most_records_before_a_trace || (index > 0 && is_worn_out()))
        return;
      results->running = index;
      trace.begin_at(trace.end());
      run(request->scenarios[index]);
    }
  }

  [[nodiscard]] bool is_worn_out() const {
    return has_forked || descriptors_ - first_descriptors_ > most_leaked_descriptors ||
           peak_kibibytes() - first_kibibytes_ > most_growth_in_kibibytes;
  }

 private:
  using Scenario = channel::Request::Scenario;

  // What a subject sets up once, for the life of the process, is no leak. So a scenario that leaves
  // anything behind is run again, and what that leaves is what counts. The trace stays that of the
  // first run, which holds the cause of any harm that shows in the second. Once memory is known to
  // leak, this would only double the cost of every scenario.
  void run(const Scenario& scenario) {
    Leftovers left = run_once(scenario, trace);
    if ((left.bytes > 0 && !leaks_memory_) || left.real_descriptors > 0) {
      NoTrace unrecorded;
      left = run_once(scenario, unrecorded);
      leaks_memory_ |= left.bytes > 0;
    }
    trace.append_at_the_end(left);
  }

  Leftovers run_once(const Scenario& scenario, Recorder& recorder) {
    const auto steps = std::span{request->steps}.subspan(scenario.first_step, scenario.step_count);
    const std::int64_t bytes = heap::live_bytes();
    {
      AgentWorld world{scenario.seed, steps};
      sim::divert_libc_calls_to(&world.kernel());
      heap::begin_scenario();
      interpret(steps, api_, request->dialect, world, recorder);
      sim::divert_libc_calls_to(nullptr);
    }
    if (const auto damage = heap::end_scenario()) die_of(*damage);
    const int descriptors = std::exchange(descriptors_, count_real_descriptors(counted_));
    return {heap::bytes_allocated_in_scenario(), heap::live_bytes() - bytes,
            descriptors_ - descriptors};
  }

  const Api& api_;
  bool leaks_memory_ = false;
  int counted_ = count_real_descriptors(most_counted_descriptors) + 2 * most_leaked_descriptors;
  int first_descriptors_ = count_real_descriptors(counted_);
  int descriptors_ = first_descriptors_;
  long first_kibibytes_ = peak_kibibytes();
};

}  // namespace

void send(const Reply& reply) {
  if (write(channel::socket_fd, &reply, sizeof reply) != sizeof reply) _exit(EXIT_FAILURE);
}

void prepare_for_work(const channel::Request& shared_request, channel::Results& shared_results) {
  request = &shared_request;
  results = &shared_results;
  heap::prepare(die_of);
  record_crashes_in(results->crash, request->wants_stacks);
}

void work(const Api& api, const Dialect& declared) {
  std::signal(SIGTERM, SIG_DFL);
  pthread_atfork(nullptr, [] { has_forked = true; }, isolate_forked_child);
  const pid_t self = getpid();
  Worker worker{api};
  send({Reply::Kind::worker_started, self, declared});

  for (channel::Command command{};
       read(channel::socket_fd, &command, sizeof command) == sizeof command;) {
    if (command.worker != self) continue;
    if (command.kind == channel::Command::Kind::quit) break;
    worker.run_request();
    const bool retires = worker.is_worn_out();
    send({retires ? Reply::Kind::worker_retires : Reply::Kind::scenarios_done});
    if (retires) break;
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace ae::conformance
