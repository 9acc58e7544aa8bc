// Scenarios are small and dense: a few descriptors and timers, with delays that collide.
//
// Arguments are drawn in braced lists or in separate statements, never as the arguments of one
// call, because compilers evaluate those in different orders.
#include "properties/search/generator.hpp"

#include <array>
#include <chrono>
#include <limits>
#include <utility>

#include "properties/search/harmless.hpp"
#include "properties/search/recipe.hpp"

namespace ae::properties {
namespace {

using namespace std::chrono_literals;
using Limits = std::numeric_limits<std::int64_t>;

enum class Place : std::uint8_t { top, handler, timer, finalizer, before_sleep, after_sleep };

class Generator {
 public:
  Generator(Choices& choices, const Recipe& recipe) : choose_(choices), recipe_(recipe) {}

  std::vector<Step> steps() && {
    if (recipe_.churn)
      return {{.op = Op::churn, .target = 3, .amount = choose_.one_in(32) ? 1024 : 32}};
    if (recipe_.queue) return queue();
    if (dares("SET-2", 16)) return {{.op = Op::refuse}, {.op = Op::create, .target = default_set}};
    set_up();
    if (recipe_.burst) burst();
    if (dares("TIME-15", 4)) end_timers_together();
    if (recipe_.crowd && has(Feature::timers) && has(Feature::cancellations)) come_and_go();
    for (int left = choose_.between(2, 12); left > 0; --left) {
      if (dares("LIFE-9", 4)) other_loop();
      if (dares("WAIT-4", 4) || dares("WAIT-5", 4) || dares("WAIT-6", 4)) wait();
      choose_.one_in(3) ? iterate() : act();
    }
    for (int left = choose_.between(1, 3); left > 0; --left) iterate();
    if (risks("LIFE-5")) add({.op = Op::destroy});
    drop_dangling(steps_);
    return std::move(steps_);
  }

 private:
  static constexpr int deepest = 4;
  static constexpr std::size_t longest = 2000;
  static constexpr int old_fixed_size = 10'240;  // of every set, until 2011

  [[nodiscard]] bool has(Feature feature) const { return recipe_.has(feature); }
  [[nodiscard]] bool risks(Clause clause) const { return recipe_.risks(clause); }
  bool dares(Clause clause, std::uint64_t odds = 3) {
    return risks(clause) && choose_.one_in(odds);
  }

  void add(Step step) {
    step.depth = depth_;
    steps_.push_back(step);
  }
  void add(Op op, int fd) { add({.op = op, .target = fd}); }

  // ---- The shape of a scenario ------------------------------------------------------------------

  void set_up() {
    descriptors_ = recipe_.crowd ? choose_.between(100, 300) : choose_.between(1, 3);
    const bool high = risks("POLLER-4") || dares("FILE-11", 2) || risks("WAIT-6");
    first_fd_ = high ? fd_setsize - 1 : choose_.among({3, 3, 0, 62});
    if (dares("POLLER-4", 8)) first_fd_ = old_fixed_size - 1;
    if (has(Feature::refusals) && choose_.one_in(4) && !recipe_.avoids("SET-2"))
      add({.op = Op::refuse});
    if (dares("SET-3", 2)) {
      add(Op::create, choose_.among({0, 0, -1}));
    } else if (high || has(Feature::resizing)) {
      add(Op::create, first_fd_ + descriptors_ + choose_.between(0, 1));
    }
    if (recipe_.avoids("SLEEP-6")) {
      for (const Step& step : lasting_timer(0)) steps_.push_back(step);
    }
    if (has(Feature::files)) {
      for (int fd = first_fd_; fd < first_fd_ + descriptors_; ++fd) set_up_descriptor(fd);
    }
    if (has(Feature::timers)) {
      const int timers = recipe_.crowd ? choose_.between(100, 300) : choose_.between(1, 3);
      for (int left = timers; left > 0; --left) timer();
    }
    if (has(Feature::hooks)) hook();
  }

  void set_up_descriptor(int fd) {
    if (dares("DISP-9", 4)) {  // a writer that is blocked when its reader goes
      for (const Op op : {Op::pipe_writer, Op::fill, Op::reset}) add(op, fd);
      return watch(fd, writable);
    }
    if (has(Feature::trouble)) {
      add(choose_.among({Op::socket, Op::pipe_reader, Op::pipe_writer}), fd);
    }
    if (has(Feature::both_directions) || choose_.one_in(2)) add(Op::send, fd);
    if (has(Feature::both_directions)) {
      watch(fd, readable);
      watch(fd, writable | some_barrier());
    } else if (!choose_.one_in(4)) {
      watch(fd, some_mask());
    }
  }

  // More stay ready than a short batch holds, so that each has to wait for its turn.
  std::vector<Step> queue() {
    const int count = choose_.among({4, 4, 20, 20, 150, 300});
    for (int fd = 3; fd < 3 + count; ++fd) add({.op = Op::watch, .target = fd, .bits = writable});
    for (int left = 24; left > 0; --left) add({.op = Op::run, .bits = file_events});
    return std::move(steps_);
  }

  // The two newest are unlinked in one pass, and a finalizer puts a third in front of them.
  void end_timers_together() {
    add({.op = Op::timer, .target = ++labels_});
    add({.op = Op::timer, .target = ++labels_});
    steps_.push_back({.op = Op::finalizer, .depth = 1});
    steps_.push_back({.op = Op::timer, .depth = 2, .target = ++labels_});
    for (int pass = 0; pass < 3; ++pass) add({.op = Op::run, .bits = main_flags});
  }

  void other_loop() {
    add(Op::other_loop, some_fd());
    ++depth_;
    if (choose_.one_in(2)) act();
    if (place_ == Place::top) add({.op = Op::run, .bits = some_flags()});
    --depth_;
  }

  // Timers come and go around some that stay, so that a loop has gaps to close among them.
  void come_and_go() {
    for (int round = 0; round < 3; ++round) {
      for (int left = choose_.between(30, 100); left > 0; --left) {
        add({.op = Op::timer, .target = ++labels_, .amount = some_delay()});
        add(Op::cancel, choose_.one_in(2) ? labels_ : some_label());
      }
      iterate();
    }
  }

  // Thousands that end in two passes, after which a loop may give memory back.
  void burst() {
    for (int left = 4200; left > 0; --left) {
      const int delay = choose_.one_in(100) ? 1000 : choose_.between(0, 1);
      add({.op = Op::timer, .target = ++labels_, .amount = delay});
    }
    for (int pass = 0; pass < 2; ++pass) add({.op = Op::run, .bits = main_flags});
  }

  void iterate() {
    if (has(Feature::main) && choose_.one_in(2)) return add(Op::main, choose_.between(1, 4));
    add({.op = Op::run, .bits = some_flags()});
  }

  // What a callback does, over its first few calls.
  void script(Place place, int calls) {
    const Place outer = std::exchange(place_, place);
    ++depth_;
    const bool has_room = depth_ <= deepest && steps_.size() < longest;
    for (int call = 1; call <= calls; ++call) {
      const int most = has_room && (!recipe_.crowd || choose_.one_in(8)) ? 4 - depth_ / 2 : 0;
      for (int left = choose_.between(-depth_, most); left > 0; --left) act();
      if (has_room) nest();
      if (has_room && dares("LIFE-9", 8)) other_loop();
      if (place == Place::timer && call < calls && dares("TIME-17")) add(Op::cancel, own_label_);
      if (call < calls)
        add({.op = Op::return_, .amount = place == Place::timer ? some_period() : -1});
    }
    --depth_;
    place_ = outer;
  }

  // ---- Actions ----------------------------------------------------------------------------------

  using Act = void (Generator::*)();

  // Those that the recipe has, each as often as its weight.
  static std::vector<Act> acts_of(const Recipe& recipe) {
    struct Action {
      Feature feature;
      std::size_t weight;
      Act take;
    };
    static constexpr std::array actions{
        Action{Feature::files, 4, &Generator::watch_any},
        Action{Feature::files, 4, &Generator::transfer},
        Action{Feature::deletions, 4, &Generator::unwatch},
        Action{Feature::reuse, 2, &Generator::reopen},
        Action{Feature::trouble, 3, &Generator::end_connection},
        Action{Feature::timers, 4, &Generator::timer},
        Action{Feature::timers, 3, &Generator::sleep},
        Action{Feature::cancellations, 4, &Generator::cancel},
        Action{Feature::rescheduling, 2, &Generator::reschedule},
        Action{Feature::wall_steps, 3, &Generator::step_wall},
        Action{Feature::hooks, 2, &Generator::hook},
        Action{Feature::dont_wait, 2, &Generator::set_dont_wait},
        Action{Feature::main, 1, &Generator::stop},
        Action{Feature::later, 2, &Generator::later},
        Action{Feature::signals, 1, &Generator::interrupt},
        Action{Feature::resizing, 2, &Generator::resize},
        Action{Feature::refusals, 2, &Generator::refuse},
        Action{Feature::waits, 1, &Generator::wait},
    };
    std::vector<Act> acts;
    acts.reserve(4 * actions.size());
    for (const Action& action : actions) {
      if (recipe.has(action.feature)) acts.insert(acts.end(), action.weight, action.take);
    }
    return acts;
  }

  void act() {
    if (dares("ITER-9", 6)) return add({.op = Op::break_poller});
    (this->*acts_[choose_.below(acts_.size())])();
  }

  void watch(int fd, int mask) {
    const Proc usual = any(mask, readable) ? Proc::a : Proc::b;
    const Proc handler = choose_.one_in(4)           ? choose_.among({Proc::a, Proc::b, Proc::c})
                         : has(Feature::one_handler) ? Proc::a
                                                     : usual;
    add({.op = Op::watch, .handler = handler, .target = fd, .bits = mask});
    script(Place::handler, choose_.one_in(4) ? 2 : 1);
  }

  void watch_any() {
    const int fd = any_number();
    watch(fd, dares("FILE-10") ? some_barrier() : some_mask());
  }

  void unwatch() {
    const int fd = any_number();
    if (dares("FILE-9")) watch(fd, readable | barrier);
    int mask = choose_.among({readable, writable, writable, directions, every_bit, barrier, 0});
    if (mask == readable && !risks("FILE-9") && !choose_.one_in(4)) mask |= barrier;
    add({.op = Op::unwatch, .target = fd, .bits = mask});
  }

  void transfer() {
    const int fd = some_fd();
    add(choose_.among({Op::send, Op::send, Op::drain, Op::fill, Op::consume}), fd);
  }

  void reopen() {
    const int fd = some_fd();
    add(choose_.among({Op::socket, Op::socket, Op::pipe_reader, Op::pipe_writer}), fd);
    if (!choose_.one_in(4)) watch(fd, some_mask());
  }

  void end_connection() {
    const int fd = some_fd();
    if (choose_.one_in(3)) add(Op::fill, fd);
    add(choose_.among({Op::hangup, Op::hangup, Op::reset, Op::shutdown}), fd);
  }

  void timer() {
    if (place_ == Place::finalizer && !risks("TIME-15")) return;
    const int outer = std::exchange(own_label_, ++labels_);
    add({.op = Op::timer, .target = own_label_, .amount = some_delay()});
    script(Place::timer, has(Feature::periods) ? choose_.between(1, 4) : 1);
    if (has(Feature::finalizers) && !choose_.one_in(4)) {
      ++depth_;
      add({.op = Op::finalizer});
      script(Place::finalizer, 1);
      --depth_;
    }
    own_label_ = outer;
  }

  void cancel() {
    if (choose_.one_in(8) || dares("TIME-12", 2)) {
      const std::int64_t id = choose_.among<std::int64_t>({-1, -1, -2, 1, 2, 1000, Limits::max()});
      return add({.op = Op::cancel_id, .amount = id == -1 && !risks("TIME-12") ? -2 : id});
    }
    const int label = some_label();
    const bool deletes_itself = place_ == Place::timer && label == own_label_;
    if (!deletes_itself || !recipe_.avoids("TIME-17")) add(Op::cancel, label);
  }

  void reschedule() {
    add({.op = Op::reschedule, .target = some_label(), .amount = choose_.between(0, 10)});
  }

  void sleep() { add({.op = Op::sleep, .amount = some_time()}); }
  void stop() { add({.op = Op::stop}); }
  void interrupt() { add({.op = Op::interrupt}); }
  void set_dont_wait() { add({.op = Op::dont_wait, .bits = choose_.between(0, 1)}); }

  void step_wall() {
    const Micros size = choose_.among<Micros>({1us, 300us, 2ms, 400ms, 1s, 1500ms, 1h});
    add({.op = Op::step_wall, .amount = choose_.one_in(3) ? size.count() : -size.count()});
  }

  void hook() {
    const bool before = !choose_.one_in(3);
    const bool on = !choose_.one_in(8);
    add({.op = before ? Op::before_sleep : Op::after_sleep, .bits = on ? 1 : 0});
    if (on) script(before ? Place::before_sleep : Place::after_sleep, choose_.between(1, 3));
  }

  void later() {
    add({.op = Op::later, .amount = some_time()});
    ++depth_;
    if (has(Feature::wall_steps) && choose_.one_in(2)) {
      step_wall();
    } else if (has(Feature::signals) && choose_.one_in(2)) {
      interrupt();
    } else {
      const int fd = some_fd();
      add(choose_.among({Op::send, Op::consume, has(Feature::trouble) ? Op::hangup : Op::send}),
          fd);
    }
    --depth_;
  }

  void resize() {
    const bool in_batch = place_ == Place::handler || place_ == Place::after_sleep;
    if (!in_batch) {
      const int snug = first_fd_ + choose_.between(0, descriptors_ + 1);
      add(Op::resize, dares("SET-3") ? 0 : choose_.among({std::max(snug, 1), default_set}));
    } else if (risks("SET-6")) {
      const int size = std::max(some_fd(), 1);
      for (int fd = size; fd < first_fd_ + std::min(descriptors_, 3); ++fd) {
        add({.op = Op::unwatch, .target = fd, .bits = every_bit});
      }
      add(Op::resize, size);
    } else if (risks("SET-5")) {
      add(Op::resize, choose_.among({default_set + 20, 4000}));
    }
  }

  void refuse() {
    add({.op = Op::refuse});
    watch_any();
  }

  void wait() {
    const std::int64_t timeout = dares("WAIT-5", 2)
                                     ? choose_.among<std::int64_t>({1LL << 31U, 1LL << 32U})
                                     : choose_.among<std::int64_t>({0, 1, 5, 1000, -1, -5});
    add({.op = Op::wait,
         .target = choose_.one_in(16) ? -1 : some_fd(),
         .bits = choose_.between(readable, directions),
         .amount = timeout});
  }

  // Each clause of "Re-entrancy" is about one place to nest from.
  void nest() {
    const auto run = [this](int events) {
      add({.op = Op::run, .bits = events | (some_flags() & ~all_events)});
    };
    const int with_timers = choose_.among({time_events, all_events});
    switch (place_) {
      case Place::timer:
        if (dares("NEST-1")) run(file_events);
        if (dares("NEST-3")) run(with_timers);
        if (dares("NEST-4")) {
          add(Op::cancel, own_label_);
          run(with_timers);
        }
        break;
      case Place::finalizer:
        if (dares("NEST-5", 2)) run(with_timers);
        if (dares("TIME-15", 2)) timer();
        break;
      case Place::before_sleep:
        if (dares("NEST-1")) run(choose_.between(file_events, all_events));
        break;
      default:
        if (dares("NEST-2")) run(choose_.among({file_events, all_events}));
    }
  }

  // ---- Values -----------------------------------------------------------------------------------

  int some_fd() { return first_fd_ + choose_.between(0, descriptors_ - 1); }

  int any_number() {
    if (dares("FILE-8"))
      return choose_.among({-1, -1000, -100'000'000, std::numeric_limits<int>::min()});
    if (dares("FILE-2"))
      return choose_.among({first_fd_ + descriptors_, default_set, int{int_max}});
    return some_fd();
  }

  int some_barrier() { return only_if(has(Feature::barriers) && choose_.one_in(2), barrier); }

  int some_mask() {
    const int mask = choose_.among({readable, readable, writable, directions});
    return mask | some_barrier();
  }

  int some_flags() {
    if (has(Feature::odd_flags) && choose_.one_in(2))
      return choose_.between(0, main_flags | dont_wait);
    return main_flags | only_if(choose_.one_in(4), dont_wait);
  }

  // Mostly a timer that exists by now, but an older timer's callback can name a newer one.
  int some_label() {
    return own_label_ != 0 && choose_.one_in(3) ? own_label_ : choose_.between(1, labels_ + 1);
  }

  std::int64_t some_delay() {
    if (dares("TIME-13")) {
      return choose_.among<std::int64_t>({Limits::max(), Limits::max() / 1000, Limits::min(),
                                          Limits::min() / 1000 - 1, -24h / 1ms});
    }
    if (dares("SLEEP-8", 2) || dares("TIME-3", 6)) {
      return choose_.among<std::int64_t>({int_max + 1, 30 * 24h / 1ms, 2 * int_max + 9});
    }
    return choose_.among({0, 0, 1, 1, 2, 3, 5, 5, 10, 100, 999, 1000, 60'000, -1, -5});
  }

  std::int64_t some_period() {
    if (dares("TIME-18", 2))
      return choose_.among<std::int64_t>({int_max + 1, 2 * int_max + 1, 2 * int_max + 7});
    if (dares("TIME-9", 2))
      return choose_.among<std::int64_t>({int_max / 1000 + 1, 1h / 1ms, 2h / 1ms, int_max});
    if (dares("TIME-13", 6)) return -int_max - 1;
    return choose_.among({0, 0, 1, 2, 3, 5, 10, 100, 1000, -2});
  }

  std::int64_t some_time() {
    const std::int64_t whole = choose_.among({0, 1, 1, 2, 3, 5, 10, 100, 1000});
    const int part = has(Feature::fine_times) ? choose_.among({0, 1, 100, 500, 900, 999}) : 0;
    return whole * 1000 + part;
  }

  Choices& choose_;
  const Recipe& recipe_;
  std::vector<Act> acts_ = acts_of(recipe_);
  std::vector<Step> steps_;
  Place place_ = Place::top;
  std::uint8_t depth_ = 0;
  int first_fd_ = 0;
  int descriptors_ = 0;
  int labels_ = 0;
  int own_label_ = 0;  // of the timer whose script is being written
};

}  // namespace

Scenario generate(Choices& choices, Clause aim, const ClauseSet& avoid) {
  const Recipe recipe = choose_recipe(choices, aim, avoid);
  return {choices.below(256), Generator{choices, recipe}.steps()};
}

}  // namespace ae::properties
