// What the parts of difference_of() share.
#pragma once

#include <set>

#include "diagnose/snapshot/diff.hpp"

namespace fabricscope::diagnose {

struct Comparison : Difference {
  bool same_node = true;
  bool rebooted = false;
  std::set<std::string> came_or_went{};  // devices, of which nothing more need be said
  std::set<std::string> restarted{};     // devices whose counters began again
};

Place place_of(const Observation& seen);
Labels other_labels(const Observation& seen);  // than those of its place

// In this order.
void compare_facts(Comparison& comparison);
void compare_levels(Comparison& comparison);
void compare_counters(Comparison& comparison);

}  // namespace fabricscope::diagnose
