// Sorts series by name, and leaves those of one name in their collector's order: lane 2 before 10.
#pragma once

#include <algorithm>
#include <vector>

namespace fabricscope::diagnose {

template <class Series>
std::vector<Series> sorted_by_name(std::vector<Series> all) {
  std::vector<Series*> order;
  order.reserve(all.size());
  for (Series& series : all) order.push_back(&series);
  std::ranges::sort(order, [](const Series* left, const Series* right) {
    const int comparison = left->name.compare(right->name);
    return comparison != 0 ? comparison < 0 : left < right;
  });
  std::vector<Series> sorted;
  sorted.reserve(all.size());
  for (Series* series : order) sorted.push_back(std::move(*series));
  return sorted;
}

}  // namespace fabricscope::diagnose
