#include "properties/search/recipe.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace ae::properties {
namespace {

using enum Feature;

template <class... Features>
constexpr unsigned long long all_of(Features... features) {
  return ((1ULL << static_cast<unsigned>(features)) | ... | 0);
}

struct Aim {
  std::string_view scope;  // a section or a clause
  unsigned long long on;
  unsigned long long off = 0;
};

constexpr std::array aims{
    Aim{"SET", all_of(files, resizing)},
    Aim{"SET-2", all_of(refusals)},
    Aim{"SET-5", all_of(both_directions), all_of(one_handler)},
    Aim{"SET-6", all_of(both_directions, deletions)},
    Aim{"FILE", all_of(files, deletions)},
    Aim{"FILE-2", all_of(resizing)},
    Aim{"FILE-3", all_of(refusals)},
    Aim{"FILE-7", all_of(barriers)},
    Aim{"FILE-9", all_of(barriers)},
    Aim{"FILE-11", all_of(resizing), all_of(both_directions)},
    Aim{"ITER", all_of(files, timers, odd_flags)},
    Aim{"ITER-3", all_of(hooks)},
    Aim{"ITER-8", all_of(signals)},
    Aim{"HOOK", all_of(timers, hooks, main)},
    Aim{"HOOK-3", all_of(cancellations, dont_wait)},
    Aim{"HOOK-4", all_of(dont_wait)},
    Aim{"SLEEP", all_of(timers, cancellations, fine_times)},
    Aim{"SLEEP-7", all_of(finalizers)},
    Aim{"DISP", all_of(files)},
    // Read before write, against the barrier.
    Aim{"DISP-3", all_of(both_directions), all_of(one_handler)},
    Aim{"DISP-4", all_of(both_directions, barriers), all_of(one_handler)},
    // No double callback.
    Aim{"DISP-5", all_of(both_directions, one_handler)},
    Aim{"DISP-6", all_of(both_directions, deletions)},
    Aim{"DISP-8", all_of(trouble, reuse)},
    Aim{"DISP-9", all_of(trouble, reuse)},
    Aim{"DISP-10", all_of(both_directions, deletions, reuse)},
    Aim{"TIME", all_of(timers)},
    Aim{"TIME-6", all_of(periods)},
    // Periodic rescheduling.
    Aim{"TIME-8", all_of(periods, fine_times)},
    Aim{"TIME-9", all_of(periods)},
    // Lazy deletion.
    Aim{"TIME-10", all_of(cancellations, finalizers, periods)},
    Aim{"TIME-11", all_of(cancellations)},
    Aim{"TIME-12", all_of(cancellations)},
    Aim{"TIME-15", all_of(cancellations, finalizers)},
    Aim{"TIME-16", all_of(rescheduling)},
    Aim{"TIME-17", all_of(cancellations, finalizers, periods)},
    Aim{"TIME-18", all_of(cancellations, finalizers, periods)},
    Aim{"FINAL", all_of(timers, cancellations, finalizers)},
    Aim{"NEST", all_of(timers)},
    Aim{"NEST-2", all_of(files, both_directions)},
    Aim{"NEST-4", all_of(finalizers)},
    Aim{"NEST-5", all_of(cancellations, finalizers)},
    Aim{"LIFE", all_of(main, timers, finalizers)},
    Aim{"LIFE-5", all_of(files, deletions, cancellations)},
    Aim{"LIFE-9", all_of(files, hooks)},
    // Skew reset.
    Aim{"CLOCK", all_of(timers, wall_steps, fine_times)},
    Aim{"POLLER", all_of(files, deletions)},
    Aim{"WAIT", all_of(files, waits, trouble, signals, later)},
};

}  // namespace

Recipe choose_recipe(Choices& choices, Clause aim, const ClauseSet& avoid) {
  Recipe recipe;
  recipe.features = choices.below(all_of(count));
  const std::string_view section = aim.id().substr(0, aim.id().find('-'));
  for (const Aim& row : aims) {
    if (row.scope != section && row.scope != aim.id()) continue;
    recipe.features = (recipe.features.to_ullong() | row.on) & ~row.off;
  }
  if (!recipe.has(files) && !recipe.has(timers)) recipe.features |= all_of(files, timers);

  // One risk at a time makes the blame clear. "No call crashes" is the place for several at once.
  if (!avoid.contains(aim)) recipe.risky.insert(aim);
  if (aim == "CALL-1" || aim == "CALL-2") {
    for (const Clause clause : all_clauses) {
      if (!avoid.contains(clause) && clause != "ITER-9" && choices.one_in(3)) {
        recipe.risky.insert(clause);
      }
    }
  }
  recipe.crowd = choices.one_in(200);
  // A fuzzer would dwell on these, and they are a thousand times slower than the rest.
  recipe.burst = aim == "TIME-1" && choices.are_seeded() && choices.one_in(100);
  recipe.queue = (aim == "DISP-1" || aim == "POLLER-2") && choices.one_in(8);
  recipe.churn = aim == "LIFE-7" && !avoid.contains(aim) && !choices.one_in(4);
  recipe.avoided = avoid;
  return recipe;
}

}  // namespace ae::properties
