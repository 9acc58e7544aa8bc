#include "properties/checker/causes.hpp"

#include <array>
#include <vector>

namespace ae::properties {
namespace {

struct Link {
  ClauseSet causes;
  ClauseSet consequences;
};

// A cause stands above its consequences, so that it passes its own causes on to them.
std::vector<Link> links() {
  return {
      {{"SET-1"}, {"SET-4"}},
      {{"FILE-6"}, {"FILE-7"}},
      // With the wrong handler in a slot, no call can be matched to its direction.
      {{"FILE-4"}, {"DISP-1", "DISP-2", "DISP-5"}},
      // The kernel reports what the slot no longer asks for.
      {{"POLLER-1"}, {"DISP-2", "DISP-7", "ITER-6"}},
      {{"DISP-2"}, {"DISP-6"}},
      {{"DISP-1"}, {"POLLER-2"}},
      {{"POLLER-2"}, {"DISP-8", "DISP-9", "ITER-6"}},
      // The hooks go with the poll, and the pass with what came before it.
      {{"ITER-1", "ITER-2"}, {"HOOK-1", "HOOK-2"}},
      {{"ITER-3"}, {"TIME-4", "FINAL-3"}},
      // A wrong deadline gives a wrong timeout.
      {{"TIME-3"}, {"SLEEP-3", "CLOCK-5"}},
      {{"TIME-4"}, {"SLEEP-2", "CLOCK-2"}},
      {{"CLOCK-2"}, {"CLOCK-3", "CLOCK-4"}},
      {{"TIME-9"}, {"TIME-18"}},
      {{"TIME-10"}, {"FINAL-3"}},
      {{"TIME-11"}, {"TIME-12"}},
      {{"TIME-17"}, {"NEST-4"}},
      {{"NEST-1"}, {"NEST-2", "NEST-3", "NEST-4", "NEST-5"}},
      {{"FINAL-3", "LIFE-6"}, {"LIFE-7"}},
      {{"LIFE-3"}, {"LIFE-9"}},
      {{"WAIT-1"}, {"WAIT-3"}},
      {{"WAIT-2"}, {"WAIT-5"}},
  };
}

}  // namespace

const ClauseSet& possible_causes(Clause consequence) {
  static const auto table = [] {
    std::array<ClauseSet, Clause::count> causes_of;
    for (const Link& link : links()) {
      ClauseSet causes = link.causes;
      for (const Clause cause : link.causes.clauses()) causes = causes | causes_of[cause.index()];
      for (const Clause clause : link.consequences.clauses()) {
        causes_of[clause.index()] = causes_of[clause.index()] | causes;
      }
    }
    return causes_of;
  }();
  return table[consequence.index()];
}

}  // namespace ae::properties
