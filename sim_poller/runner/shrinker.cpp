#include "sim_poller/runner/shrinker.hpp"

#include <algorithm>
#include <utility>

#include "sim_poller/shrinking.hpp"

namespace ae::sim {
namespace {

constexpr int most_runs = 5'000;
constexpr std::size_t few_faults = 12;  // below this, the costlier passes are affordable
constexpr std::uint64_t farthest_move = 8;

class Shrinker {
 public:
  Shrinker(Schedule failing, const StillFails& still_fails)
      : best_(std::move(failing)), still_fails_(still_fails) {}

  Schedule run() {
    for (Schedule before{~best_.seed}; before != best_;) {
      before = best_;
      remove_runs(best_.faults,
                  [&](auto first, auto count) { return adopt(without(first, count)); });
      if (size() > few_faults) continue;
      while (remove_one_and_move_another()) {
      }
      for (std::size_t i = 0; i < size(); ++i) lower(i, &Injection::chance, 1);
      for (std::size_t i = 0; i < size(); ++i) {
        lower(i, &Injection::amount, kind_of(best_.faults[i].fault).least);
      }
    }
    return best_;
  }

 private:
  [[nodiscard]] std::size_t size() const { return best_.faults.size(); }

  bool adopt(const Schedule& candidate) {
    if (++runs_ > most_runs) return false;
    auto struck = still_fails_(candidate);
    if (struck) best_ = std::move(*struck);
    return struck.has_value();
  }

  [[nodiscard]] Schedule without(std::size_t first, std::size_t count) const {
    return {best_.seed, without_run(best_.faults, first, count)};
  }

  // A fault often stays only because it adds a system call, and so puts another in its place.
  bool remove_one_and_move_another() {
    for (std::size_t removed = 0; removed < size(); ++removed) {
      for (std::size_t moved = 0; moved + 1 < size(); ++moved) {
        Schedule candidate = without(removed, 1);
        std::uint64_t& chance = candidate.faults[moved].chance;
        const std::uint64_t last = chance + 2;
        for (chance -= std::min(chance - 1, farthest_move); chance <= last; ++chance) {
          if (adopt(candidate)) return true;
        }
      }
    }
    return false;
  }

  // Tries `least`, then values ever closer to the present one.
  void lower(std::size_t index, std::uint64_t Injection::* field, std::uint64_t least) {
    for (std::uint64_t step = best_.faults[index].*field - least; step > 0; step /= 2) {
      Schedule candidate = best_;
      candidate.faults[index].*field -= step;
      if (adopt(candidate)) return;
    }
  }

  Schedule best_;
  const StillFails& still_fails_;
  int runs_ = 0;
};

}  // namespace

Schedule shrink(Schedule failing, const StillFails& still_fails) {
  return Shrinker{std::move(failing), still_fails}.run();
}

}  // namespace ae::sim
