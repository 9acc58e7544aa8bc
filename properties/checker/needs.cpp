#include <initializer_list>

#include "properties/checker/checker.hpp"

namespace ae::properties {

std::optional<std::string_view> unmet_need(Clause clause, const Dialect& dialect) {
  struct Need {
    bool met;
    std::string_view what;
    std::initializer_list<Clause> clauses;
  };
  const Dialect::Functions& has = dialect.has;
  const bool calls_before_sleep =
      has.before_sleep && (has.main || dialect.flag_8 == Flag8::before_sleep);
  const std::initializer_list<Need> needs{
      {dialect.barrier, "the barrier", {"FILE-7", "FILE-9", "DISP-4"}},
      {dialect.wall_clock, "a wall clock", {"CLOCK-2", "CLOCK-3", "CLOCK-4"}},
      {!dialect.wall_clock, "a steady clock", {"CLOCK-1"}},
      {dialect.creation_can_fail, "a poller that is a kernel object", {"SET-2"}},
      {dialect.registration_can_fail, "a poller that registers with the kernel", {"FILE-3"}},
      {dialect.opens_descriptor, "a poller with a descriptor", {"POLLER-3"}},
      {dialect.fixed_size == 0, "a set size", {"SET-3"}},
      {has.main, "aeMain and aeStop", {"LIFE-1", "LIFE-2"}},
      {has.resize, "aeResizeSetSize", {"SET-4", "SET-5", "SET-6"}},
      {has.mask, "aeGetFileEvents", {"FILE-6", "FILE-7"}},
      {has.reschedule, "reschedule", {"TIME-16"}},
      {calls_before_sleep, "the before-sleep hook", {"HOOK-1", "HOOK-3"}},
      {has.after_sleep, "the after-sleep hook", {"HOOK-2"}},
      {has.dont_wait, "aeSetDontWait", {"HOOK-4"}},
      {has.wait, "aeWait", {"WAIT-1", "WAIT-2", "WAIT-3", "WAIT-4", "WAIT-5", "WAIT-6"}},
      {dialect.wide_periods, "timer callbacks that return long long", {"TIME-18"}},
      {dialect.heap_is_visible, "the C library's allocator", {"LIFE-6", "LIFE-7"}},
      {dialect.has_own_process, "a process of its own", {"LIFE-8"}},
  };
  for (const Need& need : needs) {
    for (const Clause needy : need.clauses) {
      if (needy == clause && !need.met) return need.what;
    }
  }
  return std::nullopt;
}

}  // namespace ae::properties
