// Which rail of this node watches which of the listed peers.
#pragma once

#include <map>
#include <set>

#include "probe/rail.hpp"

namespace fabricscope::probe {

// One list serves a whole fleet: a node skips its own addresses and, past the limit, takes its own
// share of the rest, evenly from each rail and the same after a restart.
struct Plan {
  // All that it depends on. A fleet's list is too long to go through at every look at the rails.
  struct Basis {
    static Basis of(std::span<const Rail> rails, const Settings& settings);
    bool operator==(const Basis&) const = default;

    std::vector<std::pair<std::string, Subnet>> rails;
    TextList listed;
    uint64_t most_pairs = 0;
  };

  // Plans anew, if the basis has changed.
  void follow(std::span<const Rail> rails, const Settings& settings);

  Basis basis;
  std::map<size_t, std::set<Address>> peers{};  // by the index of the rail
  size_t left_out = 0;
  std::optional<Error> problem{};  // of the peers that no rail can probe
};

}  // namespace fabricscope::probe
