#include "conformance/ae/inspection/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/ae/inspection/function_names.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

using enum Type::Kind;

struct Expected {
  Function function;
  Type::Kind result;
  std::vector<Type> parameters;
};

std::vector<Expected> expected_shapes() {
  const Type loop{pointer};
  const Type data{pointer};
  const Type number{integer};
  const Type hook{callback, {loop}};
  const Type handler{callback, {loop, number, data, number}};
  const Type on_timer{callback, {loop, number, data}};
  const Type finalizer{callback, {loop, data}};
  return {{Function::create, pointer, {number}},
          {Function::destroy, nothing, {loop}},
          {Function::process, integer, {loop, number}},
          {Function::watch, integer, {loop, number, number, handler, data}},
          {Function::unwatch, nothing, {loop, number, number}},
          {Function::add_timer, long_integer, {loop, number, on_timer, data, finalizer}},
          {Function::cancel, integer, {loop, number}},
          {Function::main, nothing, {loop}},
          {Function::stop, nothing, {loop}},
          {Function::size, integer, {loop}},
          {Function::resize, integer, {loop, number}},
          {Function::mask, integer, {loop, number}},
          {Function::data, pointer, {loop, number}},
          {Function::before_sleep, nothing, {loop, hook}},
          {Function::after_sleep, nothing, {loop, hook}},
          {Function::set_dont_wait, nothing, {loop, {boolean}}},
          {Function::wait, integer, {number, number, number}},
          {Function::reschedule, integer, {loop, number, number}},
          {Function::backend, pointer, {}}};
}

// Whether a value of one kind can be taken for the other. We ignore a result that we do not expect.
bool serves_as(Type::Kind actual, Type::Kind expected) {
  switch (expected) {
    case nothing: return actual != other;
    case boolean: return actual == boolean || serves_as(actual, integer);
    case integer: return actual == integer || actual == long_integer;
    case pointer: return actual == pointer || actual == pointer_to_integer || actual == callback;
    default: return actual == expected;
  }
}

bool begin_alike(const std::vector<Type>& actual, const std::vector<Type>& expected) {
  const auto fits = [](const Type& wanted, const Type& given) {
    // An adapter may well take its callbacks as plain pointers.
    if (wanted.kind == callback && given.kind != callback) return serves_as(given.kind, pointer);
    return serves_as(given.kind, wanted.kind) && begin_alike(given.parameters, wanted.parameters);
  };
  return std::ranges::mismatch(expected, actual, fits).in1 == expected.end();
}

bool can_be_called(const Prototype& actual, const Expected& expected) {
  const bool takes_no_size = expected.function == Function::create && actual.parameters.empty();
  return serves_as(actual.result.kind, expected.result) &&
         (takes_no_size || begin_alike(actual.parameters, expected.parameters));
}

void find_members(EntryPoints& entry_points, const Prototype& process) {
  for (const auto& [spelling, member] : process.members) {
    const std::string name = bare(spelling);
    if (name == "stop" && serves_as(member.kind, boolean)) entry_points.stop_member = member.offset;
    if (member.kind != callback) continue;
    if (name.starts_with("beforesleep")) entry_points.before_sleep_member = member.offset;
    if (name.starts_with("aftersleep")) entry_points.after_sleep_member = member.offset;
  }
}

}  // namespace

Shapes fit_to_shapes(EntryPoints& entry_points, const DebugInfo& debug_info) {
  Shapes shapes;
  std::vector<std::string> obstacles;
  for (const Expected& expected : expected_shapes()) {
    const Function function = expected.function;
    if (entry_points[function] == 0) continue;
    const std::optional<Prototype> actual = debug_info.function_at(entry_points[function]);
    if (!actual) continue;
    if (function == Function::process) find_members(entry_points, *actual);

    if (!can_be_called(*actual, expected)) {
      (is_essential(function) ? obstacles : shapes.unusable).push_back(usual_name(function));
      entry_points[function] = 0;
      continue;
    }
    if (function == Function::add_timer) {
      entry_points.declares_wide_periods = actual->parameters[2].result == long_integer;
    }
    if (actual->parameters.size() > expected.parameters.size()) {
      if (function == Function::main && entry_points[Function::stop] == 0 &&
          actual->parameters[1].kind == pointer_to_integer) {
        entry_points.main_takes_stop_flag = true;
      } else {
        shapes.with_more_arguments.push_back(usual_name(function));
      }
    }
  }
  if (!obstacles.empty()) {
    throw properties::CannotJudge(
        fmt::format("the parameters or the result of its {} are not those of SPEC.md. {}",
                    fmt::join(obstacles, ", "), adapter_advice));
  }
  return shapes;
}

}  // namespace ae::conformance
