// What changed between two snapshots, and how fast.
#pragma once

#include <variant>

#include "diagnose/snapshot/file.hpp"

namespace fabricscope::diagnose {

// The most important first.
enum class ChangeKind {
  reboot,
  finding,
  device,
  module,
  cable,
  link,
  reset,
  light,
  errors,
  firmware,
  setting,
  resolved,
  owner,
  reading,
  congestion,
  traffic,
  counter,
};

std::string_view name_of(ChangeKind kind);

struct Change {
  using Side = std::variant<std::monostate, std::string, Value>;  // the first: it was not there

  ChangeKind kind;
  Place place;
  std::string subject;  // a metric's name, or a check's
  std::string text;
  Side before{};
  Side after{};
  Labels labels{};                     // of a counter, besides its place
  std::optional<Value> rise{};         // without a rate, the least that it can have been
  std::optional<double> per_second{};  // only where it is known to be true
  double weight = 0;                   // within a kind, the heavier comes first
};

// What the reader must know to trust the rest.
struct Caveat {
  std::string_view kind;  // swapped, different_nodes, clock_jump or not_compared
  std::string text;
};

// It points to the snapshots.
struct Difference {
  const SavedSnapshot* before;
  const SavedSnapshot* after;
  std::optional<Duration> elapsed{};  // none between different nodes
  std::vector<Caveat> caveats{};
  std::vector<Change> changes{};
};

// A pure function. The two may come in either order.
Difference difference_of(const SavedSnapshot& first, const SavedSnapshot& second);

}  // namespace fabricscope::diagnose
