#include "properties/search/enumeration.hpp"

#include <initializer_list>
#include <utility>

namespace ae::properties {
namespace {

using Fragment = Family::Fragment;
using Part = Family::Part;
using Numbers = std::initializer_list<int>;

constexpr int unlabelled = -1;  // a timer that no step names gets its label last
constexpr std::int64_t millisecond = 1000;

// ---- An algebra of alternatives -----------------------------------------------------------------

Part just(const Step& step) { return {Fragment{step}}; }
Part nothing() { return {Fragment{}}; }

// Either.
Part operator|(Part first, const Part& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// One, then the other.
Part operator+(const Part& first, const Part& second) {
  Part both;
  for (const Fragment& head : first) {
    for (const Fragment& tail : second) {
      both.push_back(head);
      both.back().insert(both.back().end(), tail.begin(), tail.end());
    }
  }
  return both;
}

Part script(Part part) {
  for (Fragment& fragment : part) {
    for (Step& step : fragment) ++step.depth;
  }
  return part;
}

template <class T>
Part for_each(std::initializer_list<T> values, const auto& part_for) {
  Part all;
  for (const T value : values) all = std::move(all) | part_for(value);
  return all;
}

// ---- Steps --------------------------------------------------------------------------------------

Part on(Op op, int target) { return just({.op = op, .target = target}); }
Part run(int flags) { return just({.op = Op::run, .bits = flags}); }
Part hook(Op which) { return just({.op = which, .bits = 1}); }
Part set_date(int milliseconds) {
  return just({.op = Op::step_wall, .amount = milliseconds * millisecond});
}
Part timer(int label, int delay) {
  return just({.op = Op::timer, .target = label, .amount = delay});
}
Part watch(int fd, int mask, Proc handler) {
  return just({.op = Op::watch, .handler = handler, .target = fd, .bits = mask});
}

Part changes_to(int fd) {
  const auto watches = [fd](int mask) {
    return watch(fd, mask, Proc::a) | watch(fd, mask, Proc::b);
  };
  const auto unwatch = [fd](int mask) {
    return just({.op = Op::unwatch, .target = fd, .bits = mask});
  };
  return for_each({readable, writable, directions}, watches) | watch(fd, barrier, Proc::a) |
         for_each({readable, writable, directions, barrier}, unwatch);
}

Part changes_to_timers(Numbers labels) {
  const auto changes = [](int label) {
    return on(Op::cancel, label) | just({.op = Op::reschedule, .target = label, .amount = 1});
  };
  return for_each(labels, changes) | timer(unlabelled, 0) |
         just({.op = Op::sleep, .amount = millisecond});
}

// ---- Registrations and timers, with an action in each callback ----------------------------------

// Every mask, with one handler or two.
Part registrations_of(int fd, const Part& action) {
  return for_each({0, barrier}, [&](int order) {
    const auto handled = [&](int mask, Proc handler = Proc::a) {
      return watch(fd, mask | order, handler) + script(action);
    };
    return for_each({readable, writable, directions}, handled) |
           (handled(readable) + handled(writable, Proc::b));
  });
}

Part timers_labelled(int label, const Part& action) {
  const auto returns = [](int period) { return just({.op = Op::return_, .amount = period}); };
  const Part result = nothing() | for_each({0, 1}, returns);
  const Part finalizer = nothing() | (just({.op = Op::finalizer}) + script(action));
  return for_each({0, 1, 2}, [&](int delay) { return timer(label, delay); }) +
         script(action + result + finalizer);
}

// ---- The families -------------------------------------------------------------------------------

Family dispatch(Numbers fds) {
  const Part action = nothing() | for_each(fds, changes_to) | run(main_flags);
  Family family{"dispatch", {}};
  for (const int fd : fds) {
    family.parts.push_back(nothing() | on(Op::send, fd));
    family.parts.push_back(registrations_of(fd, action));
  }
  family.parts.push_back(run(main_flags) + run(main_flags));
  return family;
}

Family timers(Numbers labels) {
  const Part action = nothing() | changes_to_timers(labels) | run(main_flags) | set_date(-1000);
  Family family{"timers", {}};
  for (const int label : labels) {
    family.parts.push_back(timers_labelled(label, action));
  }
  family.parts.push_back(run(main_flags) + run(main_flags) + run(main_flags) +
                         just({.op = Op::destroy}));
  return family;
}

Family iteration(bool callbacks_act) {
  const Part action = nothing() | watch(3, writable, Proc::a) |
                      just({.op = Op::unwatch, .target = 3, .bits = every_bit}) |
                      changes_to_timers({1}) | just({.op = Op::dont_wait, .bits = 1}) |
                      run(all_events);
  const Part inside = callbacks_act ? action : nothing();
  Part every_flag;
  for (int flags = 0; flags <= (main_flags | dont_wait); ++flags) {
    every_flag = std::move(every_flag) | run(flags);
  }
  return {"iteration",
          {nothing() | on(Op::send, 3) | on(Op::hangup, 3),
           nothing() | (watch(3, readable, Proc::a) + script(inside)),
           (timer(1, 0) | timer(1, 2)) + script(inside + just({.op = Op::finalizer})),
           hook(Op::before_sleep) + script(inside), hook(Op::after_sleep) + script(inside),
           every_flag + run(main_flags)}};
}

Family sequences(std::size_t length) {
  const auto world = [](Op op) { return on(op, 3); };
  const Part step = changes_to(3) | changes_to(4) | changes_to_timers({1}) |
                    for_each({Op::send, Op::drain, Op::fill, Op::hangup, Op::reset, Op::pipe_reader,
                              Op::pipe_writer},
                             world) |
                    on(Op::resize, 4) | just({.op = Op::refuse}) | just({.op = Op::interrupt}) |
                    for_each({-1000, -1}, set_date) |
                    for_each({file_events, time_events, all_events | dont_wait, all_events}, run);
  Family family{"sequences", std::vector<Part>(length, step)};
  // From the middle of a second, so that one backward step loses it and the other does not.
  family.parts.insert(family.parts.begin(),
                      set_date(500) + timer(1, 2) + script(just({.op = Op::finalizer})));
  family.parts.push_back(run(main_flags));
  return family;
}

}  // namespace

std::uint64_t Family::size() const {
  std::uint64_t product = 1;
  for (const Part& part : parts) product *= part.size();
  return product;
}

Scenario Family::operator[](std::uint64_t number) const {
  Scenario scenario;
  for (const Part& part : parts) {
    const Fragment& chosen = part[number % part.size()];
    number /= part.size();
    scenario.steps.insert(scenario.steps.end(), chosen.begin(), chosen.end());
  }
  int next_label = 3;
  for (Step& step : scenario.steps) {
    if (step.op == Op::timer && step.target == unlabelled) step.target = next_label++;
  }
  return scenario;
}

std::vector<Family> families_in(Scope scope) {
  if (scope == Scope::small) return {dispatch({3}), timers({1}), iteration(false), sequences(2)};
  return {dispatch({3, 4}), timers({1, 2}), iteration(true), sequences(4)};
}

}  // namespace ae::properties
