// The loop's file table beside a plain map, through any sequence of commands and on every poller:
// FILE-1, FILE-2, FILE-4, FILE-6, FILE-7, FILE-9, SET-4, DISP-1 to DISP-5 and POLLER-2.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ae/clocks.hpp"
#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::file_table_model {
namespace {

// The ends of the set, and the ends of a word of an fd_set.
constexpr std::array numbers{0, 1, 63, 64, set_size - 1};

struct Slot {
  Mask ready = Mask::both;
  Mask watched = Mask::none;
  char reader = 0;
  char writer = 0;
};

struct Model {
  Model() {
    for (const int fd : numbers) slots[fd] = {};
  }

  std::map<int, Slot> slots;
  int size = set_size;
};

// The names of the handlers that one iteration calls for each descriptor, in order.
using Calls = std::map<int, std::string>;

struct Files {
  Files(sim::Kernel& simulated, AnyPoller poller)
      : kernel(simulated), loop(std::move(poller), MonotonicClock{kernel}, set_size) {
    for (const int fd : numbers) open(fd, Mask::both);
    for (const char name : {'A', 'B'})
      handlers[name] = [this, name](int fd, Mask) { calls[fd] += name; };
  }

  void open(int fd, Mask ready) {
    kernel.renumber(socket_ready_for(kernel, ready), fd).or_throw("dup2");
  }

  sim::Kernel& kernel;
  Calls calls;
  std::map<char, FileHandler> handlers;
  EventLoop<AnyPoller, MonotonicClock<sim::Kernel>> loop;
};

using Command = rc::state::Command<Model, Files>;

rc::Gen<int> descriptors() { return gen::one_of<int>({numbers.begin(), numbers.end()}); }

struct Watch : Command {
  int fd = *descriptors();
  Mask direction = *gen::directions();
  Mask mask = direction | when(*gen::flags(), Mask::barrier);
  char handler = *gen::one_of<char>({'A', 'B'});

  void apply(Model& model) const override {
    if (fd >= model.size) return;
    Slot& slot = model.slots[fd];
    slot.watched |= mask;
    if (has(mask, Mask::readable)) slot.reader = handler;
    if (has(mask, Mask::writable)) slot.writer = handler;
  }

  void run(const Model& model, Files& real) const override {
    const Result<> result = real.loop.watch(fd, mask, real.handlers[handler]);
    RC_ASSERT(result.error() == (fd < model.size ? std::errc{} : std::errc::result_out_of_range));
    RC_ASSERT(real.loop.watched(fd) == nextState(model).slots[fd].watched);
  }

  void show(std::ostream& out) const override {
    out << "watch " << fd << ' ' << rc::toString(mask) << ' ' << handler;
  }
};

struct Unwatch : Command {
  int fd = *descriptors();
  Mask mask = Mask{*gen::between(0, bits(Mask::both | Mask::barrier))};

  void apply(Model& model) const override {
    Mask& watched = model.slots[fd].watched;
    watched -= mask;
    if (has(mask, Mask::writable) || !has(watched, Mask::both)) watched -= Mask::barrier;
  }

  void run(const Model& model, Files& real) const override {
    real.loop.unwatch(fd, mask);
    RC_ASSERT(real.loop.watched(fd) == nextState(model).slots[fd].watched);
  }

  void show(std::ostream& out) const override {
    out << "unwatch " << fd << ' ' << rc::toString(mask);
  }
};

// The number comes back as another socket.
struct Reopen : Command {
  int fd = *descriptors();
  Mask ready = Mask{*gen::between(0, bits(Mask::both))};

  void checkPreconditions(const Model& model) const override {
    RC_PRE(model.slots.at(fd).watched == Mask::none);
  }

  void apply(Model& model) const override { model.slots[fd].ready = ready; }

  void run(const Model& /*model*/, Files& real) const override {
    real.kernel.close(fd).or_throw("close");
    real.open(fd, ready);
  }

  void show(std::ostream& out) const override {
    out << "reopen " << fd << ", ready to " << rc::toString(ready);
  }
};

struct Resize : Command {
  int size = *gen::one_of<int>({set_size, set_size - 1, 65, 64, 1});

  [[nodiscard]] bool fits(const Model& model) const {
    return std::ranges::none_of(
        numbers, [&](int fd) { return fd >= size && model.slots.at(fd).watched != Mask::none; });
  }

  void apply(Model& model) const override {
    if (fits(model)) model.size = size;
  }

  void run(const Model& model, Files& real) const override {
    RC_ASSERT(static_cast<bool>(real.loop.resize(size)) == fits(model));
    RC_ASSERT(real.loop.set_size() == nextState(model).size);
  }

  void show(std::ostream& out) const override { out << "resize " << size; }
};

struct Iterate : Command {
  void run(const Model& model, Files& real) const override {
    Calls promised;
    for (const auto& [fd, slot] : model.slots) {
      std::string names;
      if (has(slot.watched & slot.ready, Mask::readable)) names += slot.reader;
      if (has(slot.watched & slot.ready, Mask::writable) && !names.ends_with(slot.writer)) {
        names += slot.writer;
      }
      if (has(slot.watched, Mask::barrier)) std::ranges::reverse(names);
      if (!names.empty()) promised[fd] = names;
    }
    real.calls.clear();
    const int processed = real.loop.run_once(Run::files | Run::dont_wait).or_throw("poll");
    RC_ASSERT(real.calls == promised);
    RC_ASSERT(processed == std::ssize(promised));
  }

  void show(std::ostream& out) const override { out << "iterate"; }
};

RC_GTEST_PROP(Model, TheFileTableAgreesWithAMap, ()) {
  const auto next_command = [](const Model&) {
    return rc::state::gen::execOneOfWithArgs<Watch, Unwatch, Reopen, Resize, Iterate>()();
  };
  const auto commands = *rc::state::gen::commands(Model{}, next_command).as("Commands");
  RC_TAG(commands.size() > 20 ? "over 20 commands" : "few commands");

  on_each_configuration([&](sim::Kernel& kernel, AnyPoller poller, Clock auto) {
    Files real{kernel, std::move(poller)};
    rc::state::runAll(commands, Model{}, real);
  });
}

}  // namespace
}  // namespace ae::properties::file_table_model
