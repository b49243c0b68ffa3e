// The rails that ought to be set up alike.
#pragma once

#include <algorithm>
#include <vector>

#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

// The physical ports that are up, on the same network and the same kind of adapter; `port` too.
inline std::vector<const PortView*> rails_like(const NodeView& node, const PortView& port) {
  const auto kind_of = [](const PortView& rail) {
    return std::tuple(rail.network(), rail.is_infiniband(), rail.device->info("driver"),
                      rail.device->info("model"), rail.device->info("board"));
  };
  std::vector<const PortView*> rails;
  if (port.device == nullptr) return rails;
  for (const PortView& other : node.ports()) {
    if (other.device == nullptr || other.is_virtual() || !other.is_up) continue;
    if (kind_of(other) == kind_of(port)) rails.push_back(&other);
  }
  return rails;
}

// How many rails have something, if those that lack it are the exception: one, or a quarter at
// most. Else 0, since a card's second port is often cabled and left alone.
size_t outnumbered_by(const std::vector<const PortView*>& rails, const auto& has) {
  const auto having = static_cast<size_t>(
      std::ranges::count_if(rails, [&](const PortView* rail) { return has(*rail); }));
  const size_t lacking = rails.size() - having;
  return lacking == 1 || 4 * lacking <= rails.size() ? having : 0;
}

}  // namespace fabricscope::diagnose
