#include "properties/subjects/probe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <numeric>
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
    subject.refresh();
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

// Each experiment has a control where it needs one, so that a defect is not taken for a dialect.
class Prober {
 public:
  explicit Prober(Subject& subject)
      : subject_(subject), declared_(subject.declared_dialect()), dialect_(declared_) {
    declared_.wide_periods = true;  // so that an experiment can try one
  }

  Dialect probe() && {
    find_poller();
    find_fixed_size();
    find_own_descriptors();
    find_batch_limit();
    find_clock();
    find_periods();
    find_barrier();
    find_flag_8();
    return dialect_;
  }

 private:
  Observed observe(std::string_view steps) { return Observed{subject_, declared_, steps}; }

  // With a descriptor to poll for, since some loops make no pass without.
  std::size_t firings(std::string_view steps) {
    return observe(fmt::format("watch 3 read A\n{}\nrun files+timers+dont-wait", steps))
        .all<TimerCalled>()
        .size();
  }
  bool fires(std::string_view steps) { return firings(steps) > 0; }

  void find_poller() {
    const Observed polling = observe("send 3\nwatch 3 read A\nrun files+dont-wait");
    if (const auto results = polling.all<Returned>();
        !results.empty() && results[0].value == ae_err) {
      throw CannotJudge(
          "aeCreateEventLoop failed, for a set of 1,000 on an idle kernel. Does it need something "
          "that its program's main sets up?");
    }
    if (polling.finished_without<PollBegan>() &&
        observe("timer t1 1ms\nwatch 3 write A\nrun all").finished_without<PollBegan>()) {
      throw CannotJudge(fmt::format(
          "its poller ({:?}) never reached the simulated kernel. Build it on epoll, poll, select, "
          "kqueue or event ports, called through the shared C library and not by raw system calls",
          declared_.backend()));
    }
    dialect_.creation_can_fail = observe("refuse\ncreate 10").has<Refused>();
    dialect_.registration_can_fail = observe("create 1000\nrefuse\nwatch 3 read A").has<Refused>();
    dialect_.retries_poll =
        observe("watch 3 read A\ninterrupt\nrun files").all<PollBegan>().size() > 1;
    const auto left = observe("timer t1 1ms").all<Leftovers>();
    dialect_.heap_is_visible = !left.empty() && left.front().bytes_allocated > 0;
  }

  // A loop that takes no size refuses from the same descriptor up, whatever size it is given.
  void find_fixed_size() {
    const auto refuses = [this](int size, int fd) {
      const auto results =
          observe(fmt::format("create {}\nwatch {} read A", size, fd)).all<Returned>();
      return results.size() > 1 && results[1].value == ae_err && results[1].error != EBADF;
    };
    constexpr int small = 8;
    constexpr int beyond_any = 1 << 24;
    if (declared_.has.size || declared_.has.resize || refuses(small, 4 * small)) return;
    if (!refuses(small, beyond_any)) return;
    int accepted = 4 * small;
    int refused = beyond_any;
    while (refused - accepted > 1) {
      const int fd = std::midpoint(accepted, refused);
      (refuses(small, fd) ? refused : accepted) = fd;
    }
    if (refuses(2 * small, refused) && !refuses(2 * small, accepted)) dialect_.fixed_size = refused;
  }

  void find_own_descriptors() {
    const Observed idle = observe("run files+dont-wait");
    const auto seen = idle.all<DescriptorsSeen>();
    const int opened = seen.empty() ? 0 : seen.front().opened;
    dialect_.opens_descriptor = opened > 0 && dialect_.creation_can_fail;
    dialect_.watches_own_descriptor =
        opened > (dialect_.opens_descriptor ? 1 : 0) && idle.has<PollBegan>();
  }

  void find_batch_limit() {
    constexpr int crowd = 300;
    std::string steps;
    for (int fd = 3; fd < 3 + crowd; ++fd) steps += fmt::format("watch {} write A\n", fd);
    const Observed crowded = observe(steps + "run files+dont-wait");
    const auto polls = crowded.all<PollEnded>();
    const auto served = std::ssize(crowded.all<FileCalled>());
    if (polls.size() != 1 || polls.front().how != PollEnd::ready || crowded.has<Died>()) return;
    if (served < crowd) dialect_.batch_limit = static_cast<int>(served);
  }

  void find_clock() {
    const Observed timing =
        observe("watch 3 read A\ntimer t1 1s\nsleep 1h\nrun files+timers+dont-wait");
    if (timing.finished_without<TimerCalled>() &&
        observe("timer t1 1s\nrun all\nrun all").finished_without<TimerCalled>()) {
      throw CannotJudge(
          "a 1 s timer did not fire after a simulated hour, so its clock is out of reach. Build it "
          "to read clock_gettime or gettimeofday through the shared C library, not the CPU's "
          "counter");
    }
    if (timing.has<TimerCalled>()) dialect_.first_id = timing.all<TimerCalled>().front().id;
    dialect_.wall_clock = fires("timer t1 1min\nstep-wall 1h") && !fires("timer t1 1min");
    if (fires("sleep 900us\ntimer t1 1ms\nsleep 100us") && !fires("timer t1 1ms\nsleep 999us")) {
      dialect_.resolution = Millis{1};
    }
  }

  // Any sign of wide periods counts, so that a loop that narrows them in one place fails.
  void find_periods() {
    const auto fires_again = [this](std::int64_t period) {
      return firings(fmt::format(
                 "timer t1 0ms\n  return {}ms\nrun files+timers+dont-wait\nsleep 1min", period)) >
             1;
    };
    const auto lives_on = [this](std::int64_t period) {
      const auto results =
          observe(
              fmt::format("timer t1 0ms\n  return {}ms\nrun timers+dont-wait\ncancel t1", period))
              .all<Returned>();
      return results.size() > 3 && results[3].value == ae_ok;
    };
    constexpr std::int64_t wraps_to_zero = std::int64_t{1} << 32U;
    dialect_.wide_periods |= (fires_again(1000) && !fires_again(wraps_to_zero + 1000)) ||
                             (!lives_on(ae_nomore) && lives_on(wraps_to_zero + ae_nomore));
  }

  // Any sign of the barrier counts, so that a broken one fails instead of passing as absent.
  // aeSetDontWait came two major versions after it.
  void find_barrier() {
    const Observed ordering =
        observe("send 3\nwatch 3 read A\nwatch 3 write+barrier B\nrun files\nunwatch 3 write");
    const auto calls = ordering.all<FileCalled>();
    const auto masks = ordering.all<MaskSeen>();
    const bool inverted = !calls.empty() && calls.front().handler == Proc::b;
    const bool deleted_with_write =
        masks.size() == 3 && any(masks[1].mask, barrier) && !any(masks[2].mask, barrier);
    dialect_.barrier = inverted || deleted_with_write || declared_.has.dont_wait;
  }

  void find_flag_8() {
    const auto hooks =
        observe("before-sleep on\nafter-sleep on\nwatch 3 write A\nrun files+before-sleep")
            .all<HookCalled>();
    if (!hooks.empty()) {
      dialect_.flag_8 =
          hooks.front().which == Sleep::before ? Flag8::before_sleep : Flag8::after_sleep;
    } else if (!declared_.has.dont_wait) {
      dialect_.flag_8 = Flag8::nothing;
    }
  }

  Subject& subject_;
  Dialect declared_;
  Dialect dialect_;
};

}  // namespace

Dialect probe(Subject& subject) { return Prober{subject}.probe(); }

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
  std::string traits;
  if (dialect.fixed_size > 0) traits += fmt::format("; a set of {}", dialect.fixed_size);
  if (dialect.wide_periods) traits += "; long long periods";
  if (dialect.watches_own_descriptor) traits += "; watches a descriptor of its own";
  if (dialect.batch_limit > 0)
    traits += fmt::format("; batches of {} at most", dialect.batch_limit);
  return fmt::format(
      "backend {:?}; {} clock, in steps of {}; flag 8 is {}; ids from {}{}{}{}", dialect.backend(),
      dialect.wall_clock ? "wall" : "steady", TimeText{dialect.resolution},
      dialect.flag_8 == Flag8::nothing        ? "unused"
      : dialect.flag_8 == Flag8::before_sleep ? "before-sleep"
                                              : "after-sleep",
      dialect.first_id, traits, missing.empty() ? "" : "; lacks ", fmt::join(missing, ", "));
}

}  // namespace ae::properties
