// A node's ports as a sheet speaks of them.
#pragma once

#include "diagnose/checks/view.hpp"
#include "diagnose/sheet/sockets.hpp"

namespace fabricscope::diagnose::sheet {

// One for each cable, and so several for a bond.
std::vector<Socket> sockets_of(const NodeView& node);

// Nothing where the link is down.
std::optional<double> gigabits_at(const Place& place, const NodeView& node);

}  // namespace fabricscope::diagnose::sheet
