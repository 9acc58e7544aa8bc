// The loop's timers beside a plain list of deadlines, through any sequence of commands: TIME-3,
// TIME-4, TIME-10, TIME-11, TIME-16, SLEEP-2 and SLEEP-3, and the reference's order, newest first.
//
// Timers come and go by the thousand, because scenarios are too small to make the loop's index
// grow several levels, repack and shrink again. No poller has a part in that, so it runs on one.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "sim_poller/sim_poller.hpp"

namespace ae::properties::timers_model {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_delay = 200ms;
constexpr Duration ended = Duration::max();

struct Model {
  [[nodiscard]] bool is_waiting(std::size_t id) const {
    return id < deadlines.size() && deadlines[id] != ended;
  }

  Duration now{};
  std::vector<Duration> deadlines;  // by id
  std::size_t waiting = 0;
};

struct Timers {
  [[nodiscard]] Duration now() const { return kernel.monotonic_time() - start; }

  sim::Kernel kernel;
  Instant start = kernel.monotonic_time();
  std::vector<std::size_t> fired;
  sim::Loop loop{kernel, 0};
};

using Command = rc::state::Command<Model, Timers>;

TimerId timer(std::size_t id) { return static_cast<TimerId>(id); }

// Mostly one, and now and then a crowd.
rc::Gen<std::size_t> counts() {
  const auto sizes =
      rc::gen::weightedElement<std::size_t>({{140, 1}, {40, 10}, {15, 70}, {4, 600}, {1, 5000}});
  return rc::gen::shrink(
      sizes, [](std::size_t count) { return rc::shrink::towards<std::size_t>(count, 1); });
}

struct Add : Command {
  std::size_t count = *counts();
  Duration first = *gen::durations_up_to(longest_delay);
  Duration stride = *gen::durations_up_to(longest_delay);

  [[nodiscard]] Duration delay(std::size_t nth) const {
    return (first + stride * static_cast<Duration::rep>(nth)) % longest_delay;
  }

  void apply(Model& model) const override {
    for (std::size_t nth = 0; nth < count; ++nth) model.deadlines.push_back(model.now + delay(nth));
    model.waiting += count;
  }

  void run(const Model& model, Timers& real) const override {
    for (std::size_t nth = 0; nth < count; ++nth) {
      const std::size_t id = model.deadlines.size() + nth;
      real.loop.after(delay(nth), [&real, id] { real.fired.push_back(id); });
    }
    RC_ASSERT(real.loop.timer_count() == model.waiting + count);
  }

  void show(std::ostream& out) const override {
    out << "add " << count << ", due in " << delay(0).count() << "us";
    if (count > 1) out << ", " << delay(1).count() << "us and so on";
  }
};

// Some of the ids have ended, and some have not been given out.
struct Cancel : Command {
  explicit Cancel(std::size_t created) : first(*gen::between<std::size_t>(0, created)) {}

  std::size_t first;
  std::size_t count = *counts();

  void apply(Model& model) const override {
    for (std::size_t id = first; id < first + count; ++id) {
      if (!model.is_waiting(id)) continue;
      model.deadlines[id] = ended;
      --model.waiting;
    }
  }

  void run(const Model& model, Timers& real) const override {
    for (std::size_t id = first; id < first + count; ++id) {
      RC_ASSERT(real.loop.cancel(timer(id)) == model.is_waiting(id));
    }
  }

  void show(std::ostream& out) const override { out << "cancel " << count << " from id " << first; }
};

struct Reschedule : Command {
  explicit Reschedule(std::size_t created) : id(*gen::between<std::size_t>(0, created)) {}

  std::size_t id;
  Duration delay = *gen::durations_up_to(longest_delay);

  void apply(Model& model) const override {
    if (model.is_waiting(id)) model.deadlines[id] = model.now + delay;
  }

  void run(const Model& model, Timers& real) const override {
    RC_ASSERT(real.loop.reschedule(timer(id), delay) == model.is_waiting(id));
  }

  void show(std::ostream& out) const override {
    out << "reschedule id " << id << " to " << delay.count() << "us";
  }
};

// The program is busy for a while, and then lets the loop sleep until a timer is due.
struct Iterate : Command {
  Duration busy = *gen::durations_up_to(longest_delay);

  [[nodiscard]] Duration waking(const Model& model) const {
    return std::max(model.now + busy, std::ranges::min(model.deadlines));
  }

  void checkPreconditions(const Model& model) const override { RC_PRE(model.waiting > 0U); }

  void apply(Model& model) const override {
    model.now = waking(model);
    for (Duration& deadline : model.deadlines) {
      if (deadline > model.now) continue;
      deadline = ended;
      --model.waiting;
    }
  }

  void run(const Model& model, Timers& real) const override {
    const Duration wakes = waking(model);
    std::vector<std::size_t> due;
    for (std::size_t id = model.deadlines.size(); id-- > 0;) {
      if (model.deadlines[id] <= wakes) due.push_back(id);
    }
    real.fired.clear();
    real.kernel.sleep(busy);
    real.loop.run_once().or_throw("poll");
    RC_ASSERT(real.now() == wakes);
    RC_ASSERT(real.fired == due);
  }

  void show(std::ostream& out) const override { out << "iterate after " << busy.count() << "us"; }
};

RC_GTEST_PROP(Model, TimersAgreeWithAListOfDeadlines, ()) {
  const auto next_command = [](const Model& model) {
    const auto any = rc::state::gen::execOneOfWithArgs<Add, Cancel, Reschedule, Iterate>();
    return any(model.deadlines.size());
  };
  const auto commands = *rc::state::gen::commands(Model{}, next_command).as("Commands");
  Timers real;
  rc::state::runAll(commands, Model{}, real);

  const auto created = static_cast<std::int64_t>(real.loop.after(0ms, [] {}));
  RC_TAG(created > 4096 ? "over 4,096 timers" : created > 64 ? "over 64 timers" : "few timers");
}

}  // namespace
}  // namespace ae::properties::timers_model
