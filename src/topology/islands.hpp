// Disjoint sets of numbers.
#pragma once

#include <algorithm>
#include <numeric>

#include "topology/vote.hpp"

namespace fabricscope::topology {

class Islands {
 public:
  explicit Islands(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The least number on the same island.
  uint32_t of(uint32_t number) {
    while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
    return number;
  }

  void join(uint32_t one, uint32_t other) {
    const auto [least, most] = std::minmax({of(one), of(other)});
    parents_[most] = least;
  }

 private:
  Indices parents_;
};

}  // namespace fabricscope::topology
