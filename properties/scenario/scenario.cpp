#include "properties/scenario/scenario.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ae::properties {

Role role_of(Op op) {
  switch (op) {
    case Op::finalizer:
    case Op::return_: return Role::part_of_script;
    case Op::socket:
    case Op::pipe_reader:
    case Op::pipe_writer:
    case Op::drain:
    case Op::fill:
    case Op::sleep:
    case Op::refuse:
    case Op::break_poller:
    case Op::later: return Role::act_of_program;
    case Op::send:
    case Op::consume:
    case Op::shutdown:
    case Op::hangup:
    case Op::reset:
    case Op::step_wall:
    case Op::interrupt: return Role::outside_event;
    default: return Role::call;
  }
}

std::size_t end_of(std::span<const Step> steps, std::size_t index) {
  std::size_t end = index + 1;
  while (end < steps.size() && steps[end].depth > steps[index].depth) ++end;
  return end;
}

bool may_nest(const Step* parent, const Step& child) {
  const bool script_only = role_of(child.op) == Role::part_of_script;
  const bool top_only = child.op == Op::create || child.op == Op::destroy || child.op == Op::main ||
                        child.op == Op::churn;
  if (parent == nullptr) return !script_only;
  if (top_only) return false;
  const bool bare_return = child.op == Op::return_ && child.amount == ae_nomore;
  switch (parent->op) {
    case Op::timer: return true;
    case Op::watch: return !script_only || bare_return;
    case Op::before_sleep:
    case Op::after_sleep: return parent->bits != 0 && (!script_only || bare_return);
    case Op::other_loop:
    case Op::finalizer: return !script_only;
    case Op::later: return role_of(child.op) == Role::outside_event;
    default: return false;
  }
}

bool opens_descriptor(Op op) {
  return op == Op::socket || op == Op::pipe_reader || op == Op::pipe_writer;
}

bool names_descriptor(Op op) {
  switch (op) {
    case Op::watch:
    case Op::unwatch:
    case Op::wait:
    case Op::other_loop:
    case Op::churn:
    case Op::drain:
    case Op::fill:
    case Op::send:
    case Op::consume:
    case Op::shutdown:
    case Op::hangup:
    case Op::reset: return true;
    default: return opens_descriptor(op);
  }
}

bool names_timer(Op op) { return op == Op::timer || op == Op::cancel || op == Op::reschedule; }

std::optional<std::size_t> first_misplaced(std::span<const Step> steps) {
  std::array<const Step*, deepest_nesting + 2> parents{};
  std::array<bool, deepest_nesting + 2> has_finalizer{};
  std::size_t deepest_allowed = 0;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    if (step.depth > deepest_allowed || !may_nest(parents[step.depth], step)) return index;
    if (step.op == Op::finalizer && std::exchange(has_finalizer[step.depth], true)) return index;
    parents[step.depth + 1U] = &step;
    has_finalizer[step.depth + 1U] = false;
    deepest_allowed = std::min<std::size_t>(step.depth + 1U, deepest_nesting);
  }
  return std::nullopt;
}

void drop_dangling(std::vector<Step>& steps) {
  std::vector<int> labels;
  for (const Step& step : steps) {
    if (step.op == Op::timer) labels.push_back(step.target);
  }
  std::ranges::sort(labels);
  std::erase_if(steps, [&](const Step& step) {
    return names_timer(step.op) && !std::ranges::binary_search(labels, step.target);
  });
}

}  // namespace ae::properties
