// A device's ports and the netdevs behind them. This reads files, so it belongs on a worker.
#pragma once

#include <string>
#include <vector>

#include "fabricscope/result.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope {

struct Port {
  std::string number;  // as in the `port` label
  std::string netdev;  // the bond of a bonded RoCE port, IPoIB's on InfiniBand; may be empty

  bool operator==(const Port&) const = default;
};

Result<std::vector<Port>> ports_of(const Device& device);
// The same ports, without the files that name their netdevs.
Result<std::vector<std::string>> port_numbers_of(const Device& device);

// Whether the function of the device at `path` has netdevs, all in other network namespaces.
bool netdev_is_away(const std::string& path);

}  // namespace fabricscope
