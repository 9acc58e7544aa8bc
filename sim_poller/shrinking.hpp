#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

// What every shrinker here begins with: taking out runs of items, long ones first.
namespace ae::sim {

// `try_without(first, count)` takes that run out of `items` if what is left still fails, and says
// whether it did. The run may reach past the end.
void remove_runs(const auto& items, const auto& try_without) {
  for (std::size_t count = items.size(); count > 0; count /= 2) {
    for (std::size_t first = 0; first < items.size();) {
      if (!try_without(first, count)) first += count;
    }
  }
}

template <class T>
std::vector<T> without_run(std::vector<T> items, std::size_t first, std::size_t count) {
  const auto begin = items.begin() + static_cast<std::ptrdiff_t>(first);
  items.erase(begin, begin + static_cast<std::ptrdiff_t>(std::min(count, items.size() - first)));
  return items;
}

// What is left of `items` when no run can go without `still_fails` ceasing to hold.
template <class T>
std::vector<T> fewest(std::vector<T> items, const auto& still_fails) {
  remove_runs(items, [&](std::size_t first, std::size_t count) {
    std::vector<T> fewer = without_run(items, first, count);
    if (!still_fails(fewer)) return false;
    items = std::move(fewer);
    return true;
  });
  return items;
}

}  // namespace ae::sim
