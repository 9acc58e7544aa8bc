#include "properties/subjects/interpreter.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <map>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "properties/subjects/side_loop.hpp"

namespace ae::properties {
namespace {

// Client data has its high bits set, as a real pointer may, so that narrowing it shows.
constexpr auto high_bits = static_cast<std::uintptr_t>(0x7e57'8000'0000);
constexpr int garbled = -1;

void* as_data(int number) {
  return reinterpret_cast<void*>(high_bits + static_cast<std::uintptr_t>(number));
}

int as_number(void* data) {
  if (data == nullptr) return 0;
  const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(data) - high_bits;
  return std::in_range<int>(number) ? static_cast<int>(number) : garbled;
}

class Interpreter final : World::Witness {
 public:
  Interpreter(std::span<const Step> steps, const Api& api, const Dialect& dialect, World& world,
              Recorder& trace)
      : steps_(steps),
        api_(api),
        dialect_(dialect),
        world_(world),
        trace_(trace),
        scripts_(steps.size()) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      scripts_[index] = {.next = index + 1, .end = end_of(steps, index)};
    }
  }

  void run() {
    active = this;
    world_.begin(*this);
    take_all(0, steps_.size());
    winding_down_ = true;  // only an explicit `destroy` runs the scripts of finalizers
    if (loop_ != nullptr) destroy();
  }

 private:
  struct Script {
    std::size_t next;
    std::size_t end;
  };
  struct Timer {
    std::size_t step;
    std::int64_t id = ae_err;
  };
  using Owner = std::optional<std::size_t>;  // the step whose script a callback runs

  // Hooks have no client data to carry it.
  static inline thread_local Interpreter* active = nullptr;

  // ---- Steps ------------------------------------------------------------------------------------

  void take_all(std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; index = scripts_[index].end) take(index);
  }

  void take(std::size_t index) {
    const Step& step = steps_[index];
    if (winding_down_) return;
    latest_step_ = index;
    if (is_of_the_world(step.op)) return take_in_world(index);
    if (step.op == Op::wait) return wait(step);
    if (step.op == Op::churn) return churn(step);
    if (role_of(step.op) == Role::part_of_script || destroyed_) return;
    if (loop_ == nullptr) create(step.op == Op::create ? step.target : default_set);
    if (loop_ != nullptr) take_on_loop(index);
  }

  void take_on_loop(std::size_t index) {
    const Step& step = steps_[index];
    switch (step.op) {
      case Op::destroy: return destroy();
      case Op::main: return main(step.target);
      case Op::run: return process(step.bits);
      case Op::stop: return stop();
      case Op::resize: return resize(step.target);
      case Op::watch: return watch(index);
      case Op::unwatch: return unwatch(step.target, step.bits);
      case Op::timer: return add_timer(index);
      case Op::cancel_id: return cancel(step.amount);
      case Op::cancel:
        if (const auto id = id_of(step.target)) cancel(*id);
        return;
      case Op::reschedule: return reschedule(step);
      case Op::before_sleep: return set_hook<Sleep::before>(api_.before_sleep, index);
      case Op::after_sleep: return set_hook<Sleep::after>(api_.after_sleep, index);
      case Op::dont_wait: return set_dont_wait(index);
      case Op::other_loop: return beside_another_loop(index);
      default: return;
    }
  }

  void take_in_world(std::size_t index) {
    const Step& step = steps_[index];
    const bool reopens = opens_descriptor(step.op) && world_.is_observed(step.target);
    if (reopens && std::ranges::contains(watched_by_others_, step.target)) return;
    if (reopens && loop_ != nullptr) unwatch(step.target, every_bit);
    record(Happened{step});
    poller_is_broken_ |= step.op == Op::break_poller;
    if (step.op != Op::later) return world_.act(step);
    world_.schedule(Micros{step.amount}, [this, index] {
      take_all(index + 1, scripts_[index].end);
      if (is_waiting_) world_.record_readiness();
    });
  }

  void beside_another_loop(std::size_t index) {
    record(OtherLoopBegan{});
    world_.observe(steps_[index].target);
    SideLoop other{api_, steps_[index].target, *this};
    other.fill();
    watched_by_others_.push_back(steps_[index].target);
    take_all(index + 1, scripts_[index].end);
    watched_by_others_.pop_back();
    if (!poller_is_broken_) other.run();
  }

  void churn(const Step& step) {
    if (loop_ != nullptr || poller_is_broken_) return;
    world_.observe(step.target);
    record(SideLoop{api_, step.target, *this}.churn(static_cast<int>(step.amount), world_));
  }

  // ---- Calls ------------------------------------------------------------------------------------

  template <class F>
  std::int64_t call(const Call& made, F function) {
    record(made);
    errno = 0;
    Returned returned;
    if constexpr (std::is_void_v<decltype(function())>) {
      function();
    } else {
      returned.value = function();
    }
    const bool sets_errno =
        std::holds_alternative<Watch>(made) || std::holds_alternative<Wait>(made);
    if (sets_errno && returned.value == ae_err) returned.error = errno;
    record(returned);
    return returned.value;
  }

  void call_that_polls(const Call& made, auto function) {
    const bool outer_has_blocked = std::exchange(has_blocked_, false);
    call(made, function);
    has_blocked_ = outer_has_blocked;
  }

  void create(int size) {
    if (dialect_.fixed_size > 0) size = dialect_.fixed_size;
    world_.begin_refusable_call();
    call(Create{size}, [&] {
      loop_ = api_.create(size);
      return loop_ == nullptr ? ae_err : ae_ok;
    });
    world_.end_refusable_call();
    record(world_.count_descriptors());
    if (loop_ != nullptr) see_size();
  }

  void destroy() {
    call(Destroy{}, [&] { api_.destroy(loop_); });
    loop_ = nullptr;
    destroyed_ = true;
    record(world_.count_descriptors());
  }

  void main(int polls) {
    if (!dialect_.has.main) return;
    polls_until_stop_ = polls;
    call_that_polls(Main{}, [&] { api_.main(loop_); });
    polls_until_stop_ = 0;
  }

  void process(int flags) {
    int native = flags;
    if (!dialect_.has.after_sleep) flags &= ~call_after_sleep;
    if (dialect_.flag_8 != Flag8::before_sleep) {
      const bool after = dialect_.flag_8 == Flag8::after_sleep && any(flags, call_after_sleep);
      flags &= all_events | dont_wait;
      native = flags | only_if(after, 8);
      flags |= only_if(after, call_after_sleep);
    }
    call_that_polls(Process{flags}, [&] { return api_.process(loop_, native); });
  }

  void stop() {
    if (dialect_.has.main) call(Stop{}, [&] { api_.stop(loop_); });
  }

  void resize(int size) {
    if (!dialect_.has.resize) return;
    call(Resize{size}, [&] { return api_.resize(loop_, size); });
    see_size();
  }

  void watch(std::size_t index) {
    static constexpr std::array procs{&on_file<Proc::a>, &on_file<Proc::b>, &on_file<Proc::c>};
    const Step& step = steps_[index];
    const Watch made{step.target, step.bits & (directions | only_if(dialect_.barrier, barrier)),
                     step.handler, static_cast<int>(index) + 1};
    world_.observe(made.fd);
    world_.begin_refusable_call();
    const auto result = call(made, [&] {
      return api_.watch(loop_, made.fd, made.mask, procs.at(static_cast<std::size_t>(made.handler)),
                        as_data(made.data));
    });
    world_.end_refusable_call();
    if (result == ae_ok) handlers_[{made.fd, made.handler}] = index;
    see_slot(made.fd);
  }

  void unwatch(int fd, int mask) {
    call(Unwatch{fd, mask}, [&] { api_.unwatch(loop_, fd, mask); });
    see_slot(fd);
  }

  void add_timer(std::size_t index) {
    const Step& step = steps_[index];
    const AddTimer made{Millis{step.amount}, step.target, finalizer_of(index).has_value()};
    timers_[made.label].step = index;
    const auto id = call(made, [&] {
      return api_.add_timer(loop_, step.amount, &on_timer, as_data(made.label),
                            made.has_finalizer ? &on_finalize : nullptr);
    });
    timers_[made.label].id = id;
  }

  void cancel(std::int64_t id) {
    call(Cancel{id}, [&] { return api_.cancel(loop_, id); });
  }

  void reschedule(const Step& step) {
    const auto id = id_of(step.target);
    if (!id || !dialect_.has.reschedule) return;
    call(Reschedule{*id, Millis{step.amount}},
         [&] { return api_.reschedule(loop_, *id, step.amount); });
  }

  template <Sleep which>
  void set_hook(void (*setter)(aeEventLoop*, Api::SleepProc*), std::size_t index) {
    if (setter == nullptr) return;
    const bool on = steps_[index].bits != 0;
    hook(which) = index;
    call(SetHook{which, on}, [&] { setter(loop_, on ? &on_sleep<which> : nullptr); });
  }

  void set_dont_wait(std::size_t index) {
    if (!dialect_.has.dont_wait) return;
    const bool on = steps_[index].bits != 0;
    const int nonzero = static_cast<int>(index) + 1;
    call(SetDontWait{on}, [&] { api_.set_dont_wait(loop_, on ? nonzero : 0); });
  }

  void wait(const Step& step) {
    if (!dialect_.has.wait || step.target >= largest_set) return;
    world_.observe(step.target);
    const Wait made{step.target, step.bits & directions, Millis{step.amount}};
    world_.record_readiness();  // here and as it changes, so that the wait can be timed
    is_waiting_ = true;
    call_that_polls(made, [&] { return api_.wait(made.fd, made.mask, step.amount); });
    is_waiting_ = false;
  }

  void see_size() {
    if (dialect_.has.size) record(SizeSeen{api_.size(loop_)});
  }

  void see_slot(int fd) {
    if (dialect_.has.mask) record(MaskSeen{fd, api_.mask(loop_, fd)});
    if (dialect_.has.data) record(DataSeen{fd, as_number(api_.data(loop_, fd))});
  }

  // ---- Callbacks --------------------------------------------------------------------------------

  template <Proc handler>
  static void on_file(aeEventLoop* loop, int fd, void* data, int mask) {
    const auto found = active->handlers_.find({fd, handler});
    active->enter(loop, FileCalled{handler, fd, as_number(data), mask},
                  found == active->handlers_.end() ? Owner{} : found->second);
  }

  static long long on_timer(aeEventLoop* loop, long long id, void* data) {
    return active->enter(loop, TimerCalled{id, as_number(data)}, active->step_of(as_number(data)));
  }

  static void on_finalize(aeEventLoop* loop, void* data) {
    const Owner timer = active->step_of(as_number(data));
    active->enter(loop, Finalized{as_number(data)}, timer ? active->finalizer_of(*timer) : Owner{});
  }

  template <Sleep which>
  static void on_sleep(aeEventLoop* loop) {
    active->enter(loop, HookCalled{which}, active->hook(which));
  }

  std::int64_t enter(aeEventLoop* loop, const Entered& callback, Owner owner) {
    if (SideLoop::is_being_called()) {
      record(Crossed{});
      return ae_nomore;
    }
    record(callback);
    if (loop != loop_) record(WrongLoop{});
    const std::int64_t result =
        owner && !winding_down_ ? continue_script(scripts_[*owner]) : ae_nomore;
    record(Left{result});
    return result;
  }

  // Claims the steps up to the next `return` before taking them. So each step is taken at most
  // once, however callbacks nest, and every scenario ends.
  std::int64_t continue_script(Script& script) {
    const std::size_t begin = script.next;
    std::optional<std::size_t> returns;
    while (script.next < script.end && !returns) {
      if (steps_[script.next].op == Op::return_) returns = script.next;
      script.next = scripts_[script.next].end;
    }
    take_all(begin, script.next);
    if (!returns) return ae_nomore;
    latest_step_ = *returns;
    const std::int64_t period = steps_[*returns].amount;
    return dialect_.wide_periods ? period : std::clamp(period, -int_max - 1, int_max);
  }

  // ---- The kernel -------------------------------------------------------------------------------

  void record(const Event& event) override {
    if (!trace_.append({world_.now(), event, latest_step_})) winding_down_ = true;
  }

  void poll_began(Micros timeout) override {
    if (SideLoop::is_being_called()) return;
    record(PollBegan{timeout});
    if (polls_until_stop_ > 0 && --polls_until_stop_ == 0) stop();
  }

  // A signal ends a poll that nothing else would, so that the scenario can go on. A subject that
  // just polls again gets a failure instead.
  bool poll_ended(PollEnded poll) override {
    if (!SideLoop::is_being_called()) record(poll);
    if (poll.how != PollEnd::forever) return false;
    if (std::exchange(polls_until_stop_, 0) > 0) stop();
    return !std::exchange(has_blocked_, true);
  }

  // ---- Look-ups ---------------------------------------------------------------------------------

  Owner& hook(Sleep which) { return which == Sleep::before ? before_sleep_ : after_sleep_; }

  [[nodiscard]] Owner step_of(int label) const {
    const auto found = timers_.find(label);
    return found == timers_.end() ? Owner{} : found->second.step;
  }

  [[nodiscard]] std::optional<std::int64_t> id_of(int label) const {
    const auto found = timers_.find(label);
    if (found == timers_.end() || found->second.id == ae_err) return std::nullopt;
    return found->second.id;
  }

  [[nodiscard]] Owner finalizer_of(std::size_t timer) const {
    for (auto index = timer + 1; index < scripts_[timer].end; index = scripts_[index].end) {
      if (steps_[index].op == Op::finalizer) return index;
    }
    return {};
  }

  std::span<const Step> steps_;
  const Api& api_;
  const Dialect& dialect_;
  World& world_;
  Recorder& trace_;

  aeEventLoop* loop_ = nullptr;
  std::vector<Script> scripts_;
  std::map<std::pair<int, Proc>, std::size_t> handlers_;
  std::map<int, Timer> timers_;
  std::vector<int> watched_by_others_;  // which the program therefore may not close
  Owner before_sleep_;
  Owner after_sleep_;
  int polls_until_stop_ = 0;
  std::size_t latest_step_ = 0;
  bool has_blocked_ = false;  // in the innermost call that polls
  bool is_waiting_ = false;
  bool poller_is_broken_ = false;
  bool destroyed_ = false;
  bool winding_down_ = false;
};

}  // namespace

void interpret(std::span<const Step> steps, const Api& api, const Dialect& dialect, World& world,
               Recorder& trace) {
  trace.clear();
  Interpreter{steps, api, dialect, world, trace}.run();
}

Dialect dialect_of(const Api& api) {
  Dialect dialect;
  dialect.has = {.main = api.main != nullptr && api.stop != nullptr,
                 .size = api.size != nullptr,
                 .resize = api.resize != nullptr,
                 .mask = api.mask != nullptr,
                 .data = api.data != nullptr,
                 .reschedule = api.reschedule != nullptr,
                 .before_sleep = api.before_sleep != nullptr,
                 .after_sleep = api.after_sleep != nullptr,
                 .dont_wait = api.set_dont_wait != nullptr,
                 .wait = api.wait != nullptr};
  const char* const name = api.backend == nullptr ? nullptr : api.backend();
  const std::string_view backend = name == nullptr ? "unnamed" : name;
  backend.copy(dialect.backend_name.data(), dialect.backend_name.size() - 1);
  return dialect;
}

}  // namespace ae::properties
