#include "properties/search/shrinker.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "properties/search/steps.hpp"
#include "sim_poller/shrinking.hpp"

namespace ae::properties {
namespace {

// Simpler values for one step. Each is strictly simpler, so that trying them comes to an end.
Steps simpler_forms(const Step& step) {
  Steps forms;
  const auto with = [&](auto Step::* member, auto value) {
    forms.push_back(step);
    forms.back().*member = value;
  };
  if (step.op == Op::main) forms.push_back({.op = Op::run, .bits = main_flags});
  if (step.op == Op::main && step.target > 1) with(&Step::target, step.target - 1);
  if (step.handler != Proc::a) with(&Step::handler, Proc::a);
  if (step.op == Op::watch || step.op == Op::unwatch || step.op == Op::run || step.op == Op::wait) {
    const bool is_all = step.op == Op::run && step.bits == main_flags;  // reads best as it is
    if (step.op == Op::run && !is_all) with(&Step::bits, main_flags);
    for (int bit = call_after_sleep; bit > 0 && !is_all && step.bits > 0; bit /= 2) {
      if (any(step.bits, bit) && step.bits != bit) with(&Step::bits, step.bits & ~bit);
    }
  }
  const bool in_microseconds = is_of_the_world(step.op);
  for (const std::int64_t round : {0, 1, 2, 5, 10, 1000}) {
    const std::int64_t magnitude = in_microseconds ? round * 1000 : round;
    const bool ends_timer = step.op == Op::return_ && step.amount == ae_nomore;
    if (step.amount > magnitude) with(&Step::amount, magnitude);
    if (step.amount < -magnitude && !ends_timer) with(&Step::amount, -magnitude);
  }
  return forms;
}

class Shrinker {
 public:
  Shrinker(Scenario failing, const std::function<bool(const Scenario&)>& still_fails)
      : best_(std::move(failing)), still_fails_(still_fails) {}

  // Twice, because a use after free can be more reliable with other numbers.
  Scenario shrink() && {
    for (const int attempts : {5000, 500}) {
      attempts_left_ = attempts;
      reduce();
      const Scenario reduced = best_;
      renumber();
      if (best_ == reduced) break;
    }
    return std::move(best_);
  }

 private:
  static constexpr std::uint64_t seeds_to_try = 3;
  static constexpr std::size_t most_for_pairs = 24;  // steps
  static constexpr std::size_t most_for_triples = 14;

  void reduce() {
    for (Scenario before; before != best_ && attempts_left_ > 0;) {
      before = best_;
      delete_steps();
      flatten_scripts();
      simplify_values();
      merge_steps();
      if (before == best_) move_out_of_scripts();
      if (before == best_ && steps().size() <= most_for_pairs)
        delete_together(2, steps(), steps().size());
      if (before == best_ && steps().size() <= most_for_pairs) replace_iterations();
      if (before == best_ && steps().size() <= most_for_triples)
        delete_together(3, steps(), steps().size());
    }
  }

  Steps& steps() { return best_.steps; }

  bool adopt(Steps candidate) {
    drop_dangling(candidate);
    if (first_misplaced(candidate) || attempts_left_-- <= 0) return false;
    Scenario next{best_.seed, std::move(candidate)};
    if (!still_fails_(next)) return false;
    best_ = std::move(next);
    return true;
  }

  // Without the step at `index`, its script, and up to `count` - 1 of its following siblings.
  static Steps without(Steps steps, std::size_t index, std::size_t count = 1) {
    std::size_t end = index;
    while (count-- > 0 && end < steps.size() && steps[end].depth == steps[index].depth) {
      end = end_of(steps, end);
    }
    steps.erase(at(steps, index), at(steps, end));
    return steps;
  }

  // The step at `index` and its script, as they would stand at another depth.
  Steps at_depth(std::size_t index, int depth) {
    Steps moved{at(steps(), index), at(steps(), end_of(steps(), index))};
    const int change = depth - moved.front().depth;
    for (Step& step : moved) step.depth = static_cast<std::uint8_t>(step.depth + change);
    return moved;
  }

  void delete_steps() {
    sim::remove_runs(steps(), [&](std::size_t first, std::size_t count) {
      return adopt(without(steps(), first, count));
    });
  }

  // Some steps are needed only because of one another. Tries without any `count` of the first
  // `among`.
  bool delete_together(int count, Steps from, std::size_t among) {
    if (count == 0) return adopt(std::move(from));
    for (std::size_t last = 0; last < among; ++last) {
      if (delete_together(count - 1, without(from, last), last)) return true;
    }
    return false;
  }

  // Replaces a step by its script.
  void flatten_scripts() {
    for (std::size_t index = 0; index < steps().size(); ++index) {
      const std::size_t end = end_of(steps(), index);
      if (end == index + 1) continue;
      Steps candidate{steps().begin(), at(steps(), index)};
      const int depth = steps()[index].depth;
      bool in_finalizer = false;
      for (Step step : std::span{steps()}.subspan(index + 1, end - index - 1)) {
        if (step.depth == depth + 1) {
          in_finalizer = step.op == Op::finalizer;
          if (in_finalizer || step.op == Op::return_) continue;
        }
        step.depth = static_cast<std::uint8_t>(step.depth - (in_finalizer ? 2 : 1));
        candidate.push_back(step);
      }
      candidate.insert(candidate.end(), at(steps(), end), steps().end());
      adopt(std::move(candidate));
    }
  }

  // Lifts a nested step to some place at the top, after which its callback may be needless.
  void move_out_of_scripts() {
    for (std::size_t index = 0; index < steps().size(); ++index) {
      if (steps()[index].depth == 0) continue;
      const Steps lifted = at_depth(index, 0);
      const Steps rest = without(steps(), index);
      for (std::size_t place = 0;; place = end_of(rest, place)) {
        Steps candidate = rest;
        candidate.insert(at(candidate, place), lifted.begin(), lifted.end());
        if (adopt(std::move(candidate))) return;
        if (place == rest.size()) break;
      }
    }
  }

  // An iteration may be there only to reach a step of some callback, which can then take its place.
  void replace_iterations() {
    for (std::size_t run = 0; run < steps().size(); ++run) {
      if (steps()[run].op != Op::run) continue;
      for (std::size_t index = 0; index < steps().size(); ++index) {
        const std::size_t end = end_of(steps(), index);
        if (steps()[index].depth == 0 || (index <= run && run < end)) continue;
        const Steps moved = at_depth(index, steps()[run].depth);
        const std::size_t place = run < index ? run : run - moved.size();
        Steps candidate = without(without(steps(), index), place);
        candidate.insert(at(candidate, place), moved.begin(), moved.end());
        if (adopt(std::move(candidate))) return;
      }
    }
  }

  // Two registrations of one descriptor may do as one.
  void merge_steps() {
    for (std::size_t index = 0; index < steps().size(); ++index) {
      const std::size_t next = end_of(steps(), index);
      if (next == steps().size() || steps()[index].op != Op::watch) continue;
      if (steps()[next].op != Op::watch || steps()[next].target != steps()[index].target) continue;
      Steps candidate = steps();
      candidate[index].bits = candidate[next].bits |= candidate[index].bits;
      if (!adopt(without(candidate, index))) adopt(without(candidate, next));
    }
  }

  void simplify_values() {
    for (std::size_t index = 0; index < steps().size(); ++index) {
      for (const Step& form : simpler_forms(steps()[index])) {
        Steps candidate = steps();
        candidate[index] = form;
        if (adopt(std::move(candidate))) break;
      }
    }
    for (std::uint64_t seed = 0; seed < std::min(best_.seed, seeds_to_try); ++seed) {
      if (still_fails_({seed, steps()})) best_.seed = seed;
    }
  }

  // Timers from t1 and descriptors from 3, in order of appearance.
  void renumber() {
    attempts_left_ = 2;
    for (const auto& [names, first] :
         {std::pair{&names_timer, 1}, std::pair{&names_descriptor, 3}}) {
      Steps candidate = steps();
      std::map<int, int> numbers;
      for (Step& step : candidate) {
        if (!names(step.op)) continue;
        step.target = numbers.try_emplace(step.target, first + static_cast<int>(numbers.size()))
                          .first->second;
      }
      adopt(std::move(candidate));
    }
  }

  Scenario best_;
  const std::function<bool(const Scenario&)>& still_fails_;
  int attempts_left_ = 0;
};

}  // namespace

Scenario shrink(Scenario failing, const std::function<bool(const Scenario&)>& still_fails) {
  return Shrinker{std::move(failing), still_fails}.shrink();
}

}  // namespace ae::properties
