#include "properties/search/harmless.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <stdexcept>

namespace ae::properties {
namespace {

using namespace std::chrono_literals;
using Steps = std::vector<Step>;
using Edit = void (*)(Steps& steps, std::size_t index);

auto at(Steps& steps, std::size_t index) {
  return steps.begin() + static_cast<std::ptrdiff_t>(index);
}

int lowest_unused(const Steps& steps, bool (*names)(Op), int lowest) {
  std::set<int> used;
  for (const Step& step : steps) {
    if (names(step.op)) used.insert(step.target);
  }
  while (used.contains(lowest)) ++lowest;
  return lowest;
}

void drop(Steps& steps, std::size_t index) {
  steps.erase(at(steps, index), at(steps, end_of(steps, index)));
}

// The steps under `other-loop` are taken at once, so they can stand in its place.
void keep_only_the_script(Steps& steps, std::size_t index) {
  for (std::size_t end = end_of(steps, index); end > index + 1; --end) --steps[end - 1].depth;
  steps.erase(at(steps, index));
}

template <int target>
void aim_at(Steps& steps, std::size_t index) {
  steps[index].target = target;
}

template <int bits>
void add_bits(Steps& steps, std::size_t index) {
  steps[index].bits |= bits;
}

void nest_without_timers(Steps& steps, std::size_t index) {
  if (steps[index].op == Op::run)
    steps[index].bits = (steps[index].bits & ~time_events) | file_events;
}

// In milliseconds, with the sign kept. An extreme negative time becomes a slight one.
template <std::int64_t length>
void limit_to(Steps& steps, std::size_t index) {
  steps[index].amount = steps[index].amount < 0 ? -2 : length;
}

void use_the_slot_first(Steps& steps, std::size_t index) {
  const Step watch{.op = Op::watch,
                   .depth = steps[index].depth,
                   .target = steps[index].target,
                   .bits = readable};
  Step unwatch = steps[index];
  unwatch.bits = every_bit;
  steps.insert(at(steps, index), {watch, unwatch});
}

void lower_the_descriptor(Steps& steps, std::size_t index) {
  const int high = steps[index].target;
  const int low = lowest_unused(steps, names_descriptor, 3);
  for (Step& step : steps) {
    if (names_descriptor(step.op) && step.target == high && high >= fd_setsize) step.target = low;
  }
}

void keep_a_timer(Steps& steps, std::size_t /*index*/) {
  const auto last_create = std::ranges::find(steps.rbegin(), steps.rend(), Op::create, &Step::op);
  const Steps timer = lasting_timer(lowest_unused(steps, names_timer, 0));
  steps.insert(last_create.base(), timer.begin(), timer.end());
}

struct Antidote {
  Clause clause;
  std::vector<Edit> edits;
};

// Dropping a step can take more than its hazard away, so most have a form that keeps the call.
const std::vector<Edit>& edits_for(Clause clause) {
  constexpr std::int64_t short_period = int_max / 1000;
  constexpr std::int64_t distant = 2 * int_max + 9;
  static const std::vector<Antidote> antidotes{
      {"SET-2", {drop}},
      {"SET-3", {aim_at<1>, aim_at<default_set>}},
      {"SET-5", {drop}},
      {"SET-6", {drop}},
      {"FILE-2", {drop, aim_at<0>}},
      {"FILE-3", {drop}},
      {"FILE-8", {drop, aim_at<0>}},
      {"FILE-9", {add_bits<barrier>}},
      {"FILE-10", {drop, add_bits<readable>}},
      {"FILE-11", {drop, use_the_slot_first}},
      {"ITER-9", {drop}},
      {"SLEEP-6", {keep_a_timer}},
      {"TIME-9", {limit_to<short_period>, limit_to<5>}},
      {"TIME-13", {limit_to<short_period>, limit_to<int_max + 1>, limit_to<distant>}},
      {"TIME-15", {drop}},
      {"TIME-17", {drop}},
      {"TIME-18", {limit_to<short_period>, limit_to<int_max>}},
      {"NEST-1", {drop}},
      {"NEST-2", {drop}},
      {"NEST-3", {drop, nest_without_timers}},
      {"NEST-4", {drop, nest_without_timers}},
      {"NEST-5", {drop, nest_without_timers}},
      {"LIFE-5", {drop}},
      {"LIFE-9", {keep_only_the_script}},
      {"CLOCK-1", {drop}},
      {"POLLER-4", {lower_the_descriptor}},
      {"WAIT-6", {lower_the_descriptor}},
  };
  const auto found = std::ranges::find(antidotes, clause, &Antidote::clause);
  if (found == antidotes.end()) throw std::logic_error("a hazard has no harmless form");
  return found->edits;
}

}  // namespace

std::vector<Scenario> harmless_forms(const Scenario& scenario, Clause clause,
                                     std::span<const Hazard> hazards) {
  // From the last, so that no edit moves a step that is still to be edited.
  std::set<std::size_t, std::greater<>> risky_steps;
  for (const Hazard& hazard : hazards) {
    if (hazard.clause == clause && hazard.step < scenario.steps.size())
      risky_steps.insert(hazard.step);
  }
  std::vector<Scenario> forms;
  for (const Edit edit : edits_for(clause)) {
    Scenario form = scenario;
    for (const std::size_t index : risky_steps) edit(form.steps, index);
    drop_dangling(form.steps);
    const bool is_sound = form.steps.size() <= most_steps && !first_misplaced(form.steps);
    forms.push_back(is_sound ? std::move(form) : scenario);
  }
  return forms;
}

std::vector<Step> lasting_timer(int label) {
  constexpr std::size_t periods = 12;
  Steps steps(1 + periods, {.op = Op::return_, .depth = 1, .amount = 10min / 1ms});
  steps.front() = {.op = Op::timer, .target = label, .amount = 10min / 1ms};
  return steps;
}

}  // namespace ae::properties
