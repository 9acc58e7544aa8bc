#include "properties/search/harmless.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <stdexcept>

#include "properties/search/steps.hpp"

namespace ae::properties {
namespace {

using namespace std::chrono_literals;
using Edit = void (*)(Steps& steps, std::size_t index);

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

void drop_the_refusal(Steps& steps, std::size_t index) {
  if (steps[index].op == Op::refuse) drop(steps, index);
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

void bring_deadlines_near(Steps& steps, std::size_t /*index*/) {
  for (Step& step : steps) {
    const bool sets_a_deadline =
        step.op == Op::timer || step.op == Op::reschedule || step.op == Op::return_;
    if (sets_a_deadline && step.amount > int_max) step.amount = int_max / 1000;
  }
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
  std::string_view wording;
  std::vector<Edit> edits;
};

// Dropping a step can take more than its hazard away, so most have a form that keeps the call.
const Antidote& antidote_for(Clause clause) {
  constexpr std::int64_t short_period = int_max / 1000;
  constexpr std::int64_t distant = 2 * int_max + 9;
  static const std::vector<Antidote> antidotes{
      {"SET-2", "when the kernel creates the poller", {drop}},
      {"SET-3", "with a positive size", {aim_at<1>, aim_at<default_set>}},
      {"SET-5", "without the resizing", {drop}},
      {"SET-6", "without the resizing", {drop}},
      {"FILE-2", "with a descriptor in the set", {drop, aim_at<0>}},
      {"FILE-3", "when the kernel accepts the registration", {drop_the_refusal, drop}},
      {"FILE-8", "with a valid descriptor", {drop, aim_at<0>}},
      {"FILE-9", "when the barrier is deleted too", {add_bits<barrier>}},
      {"FILE-10", "with a direction", {drop, add_bits<readable>}},
      {"FILE-11", "on a slot that has been used", {drop, use_the_slot_first}},
      {"ITER-9", "when the poll succeeds", {drop}},
      {"SLEEP-6", "beside a timer that has not ended", {keep_a_timer}},
      {"SLEEP-8", "with a near deadline", {bring_deadlines_near}},
      {"TIME-9", "with a short period", {limit_to<short_period>, limit_to<5>}},
      {"TIME-13",
       "with a moderate delay",
       {limit_to<short_period>, limit_to<int_max + 1>, limit_to<distant>}},
      {"TIME-15", "without the timer that the finalizer creates", {drop}},
      {"TIME-17", "when the timer does not delete itself", {drop}},
      {"TIME-18", "with a period that fits an int", {limit_to<short_period>, limit_to<int_max>}},
      {"NEST-1", "without the nested iteration", {drop}},
      {"NEST-2", "without the nested iteration", {drop}},
      {"NEST-3", "without the nested pass", {drop, nest_without_timers}},
      {"NEST-4", "without the nested pass", {drop, nest_without_timers}},
      {"NEST-5", "without the nested pass", {drop, nest_without_timers}},
      {"LIFE-5", "when the finalizer makes no call", {drop}},
      {"LIFE-9", "without the other loop", {keep_only_the_script}},
      {"CLOCK-1", "when the date is left alone", {drop}},
      {"POLLER-4", "with a low descriptor", {lower_the_descriptor}},
      {"WAIT-6", "with a low descriptor", {lower_the_descriptor}},
  };
  const auto found = std::ranges::find(antidotes, clause, &Antidote::clause);
  if (found == antidotes.end()) throw std::logic_error("a hazard has no harmless form");
  return *found;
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
  for (const Edit edit : antidote_for(clause).edits) {
    Scenario form = scenario;
    for (const std::size_t index : risky_steps) edit(form.steps, index);
    drop_dangling(form.steps);
    const bool is_sound = form.steps.size() <= most_steps && !first_misplaced(form.steps);
    forms.push_back(is_sound ? form : scenario);
  }
  return forms;
}

std::string_view when_harmless(Clause clause) { return antidote_for(clause).wording; }

std::vector<Step> lasting_timer(int label) {
  constexpr std::size_t periods = 12;
  Steps steps(1 + periods, {.op = Op::return_, .depth = 1, .amount = 10min / 1ms});
  steps.front() = {.op = Op::timer, .target = label, .amount = 10min / 1ms};
  return steps;
}

}  // namespace ae::properties
