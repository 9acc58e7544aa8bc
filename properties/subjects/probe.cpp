#include "properties/subjects/probe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "properties/scenario/notation.hpp"
#include "properties/scenario/scenario_text.hpp"

namespace ae::properties {
namespace {

// What one experiment showed.
class Observed {
 public:
  Observed(Subject& subject, const Dialect& dialect, std::string_view steps) {
    const auto scenario = parse_scenario(fmt::format("ae-scenario {}\n{}", scenario_format, steps));
    for (const Record& record : subject.run(scenario, dialect)) events_.push_back(record.event);
  }

  template <class E>
  [[nodiscard]] std::vector<E> all() const {
    std::vector<E> found;
    for (const Event& event : events_) {
      const E* held = nullptr;
      if constexpr (std::is_constructible_v<Entered, E>) {
        held = std::get_if<E>(std::get_if<Entered>(&event));
      } else {
        held = std::get_if<E>(&event);
      }
      if (held != nullptr) found.push_back(*held);
    }
    return found;
  }

  template <class E>
  [[nodiscard]] bool has() const {
    return !all<E>().empty();
  }

  // A crash is a verdict for the scenarios to find, not a reason to give up.
  template <class E>
  [[nodiscard]] bool finished_without() const {
    return !has<E>() && !has<Died>();
  }

 private:
  std::vector<Event> events_;
};

}  // namespace

Dialect probe(Subject& subject) {
  const Dialect declared = subject.declared_dialect();
  const auto observe = [&](std::string_view steps) { return Observed{subject, declared, steps}; };
  Dialect dialect = declared;

  const Observed polling = observe("send 3\nwatch 3 read A\nrun files+dont-wait");
  if (const auto results = polling.all<Returned>();
      !results.empty() && results[0].value == ae_err) {
    throw CannotJudge(
        "aeCreateEventLoop failed. The only descriptor that the simulated kernel lets a loop make "
        "for itself is epoll's, so build it without any eventfd, timerfd or pipe of its own");
  }
  if (polling.finished_without<PollBegan>()) {
    throw CannotJudge(fmt::format(
        "its poller ({:?}) never reached the simulated kernel. Build it on epoll, poll or select, "
        "called through the shared C library and not by raw system calls",
        declared.backend()));
  }
  const auto descriptors = polling.all<DescriptorsSeen>();
  dialect.opens_descriptor = !descriptors.empty() && descriptors.front().opened > 0;
  dialect.creation_can_fail = observe("refuse\ncreate 10").has<Refused>();
  dialect.registration_can_fail = observe("create 10\nrefuse\nwatch 3 read A").has<Refused>();

  const Observed timing = observe("timer t1 1s\nsleep 1h\nrun timers+dont-wait");
  if (timing.finished_without<TimerCalled>()) {
    throw CannotJudge(
        "a 1 s timer did not fire after a simulated hour, so its clock is out of reach. Build it "
        "to read clock_gettime or gettimeofday through the shared C library, not the CPU's "
        "counter");
  }
  if (timing.has<TimerCalled>()) dialect.first_id = timing.all<TimerCalled>().front().id;

  // Each experiment has a control, so that a timer that always fires early is not a dialect.
  const auto fires = [&](std::string_view steps) {
    return observe(fmt::format("{}\nrun timers+dont-wait", steps)).has<TimerCalled>();
  };
  dialect.wall_clock = fires("timer t1 1min\nstep-wall 1h") && !fires("timer t1 1min");
  if (fires("sleep 900us\ntimer t1 1ms\nsleep 100us") && !fires("timer t1 1ms\nsleep 999us")) {
    dialect.resolution = Millis{1};
  }

  // Any sign of the barrier counts, so that a broken one fails instead of passing as absent.
  // aeSetDontWait came two major versions after it.
  const Observed ordering =
      observe("send 3\nwatch 3 read A\nwatch 3 write+barrier B\nrun files\nunwatch 3 write");
  const auto calls = ordering.all<FileCalled>();
  const auto masks = ordering.all<MaskSeen>();
  const bool inverted = !calls.empty() && calls.front().handler == Proc::b;
  const bool deleted_with_write =
      masks.size() == 3 && any(masks[1].mask, barrier) && !any(masks[2].mask, barrier);
  dialect.barrier = inverted || deleted_with_write || declared.has.dont_wait;

  const auto hooks =
      observe("before-sleep on\nafter-sleep on\nwatch 3 write A\nrun files+before-sleep")
          .all<HookCalled>();
  if (!hooks.empty()) {
    dialect.flag_8 =
        hooks.front().which == Sleep::before ? Flag8::before_sleep : Flag8::after_sleep;
  } else if (!declared.has.dont_wait) {
    dialect.flag_8 = Flag8::nothing;
  }
  subject.refresh();
  return dialect;
}

std::string text(const Dialect& dialect) {
  const Dialect::Functions& has = dialect.has;
  std::vector<std::string_view> missing;
  for (const auto& [present, name] : std::initializer_list<std::pair<bool, std::string_view>>{
           {dialect.barrier, "AE_BARRIER"},
           {has.main, "aeMain or aeStop"},
           {has.size, "aeGetSetSize"},
           {has.resize, "aeResizeSetSize"},
           {has.mask, "aeGetFileEvents"},
           {has.data, "aeGetFileClientData"},
           {has.before_sleep, "aeSetBeforeSleepProc"},
           {has.after_sleep, "aeSetAfterSleepProc"},
           {has.dont_wait, "aeSetDontWait"},
           {has.wait, "aeWait"}}) {
    if (!present) missing.push_back(name);
  }
  return fmt::format("backend {:?}; {} clock, in steps of {}; flag 8 is {}; ids from {}{}{}",
                     dialect.backend(), dialect.wall_clock ? "wall" : "steady",
                     TimeText{dialect.resolution},
                     dialect.flag_8 == Flag8::nothing        ? "unused"
                     : dialect.flag_8 == Flag8::before_sleep ? "before-sleep"
                                                             : "after-sleep",
                     dialect.first_id, missing.empty() ? "" : "; lacks ", fmt::join(missing, ", "));
}

}  // namespace ae::properties
