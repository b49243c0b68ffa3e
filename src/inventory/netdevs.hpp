// The netdevs that have a cable: what the collectors that ask network drivers cover.
// This reads files, so it belongs on a worker. It takes no lock and asks no driver.
#pragma once

#include <string>
#include <vector>

#include "fabricscope/collector.hpp"
#include "inventory/inventory.hpp"
#include "sys/ethtool.hpp"

namespace fabricscope {

inline constexpr Setting<TextList> kIncludeNetdevs{"netdevs.include", "", {.check = check_pattern}};
inline constexpr Setting<TextList> kExcludeNetdevs{"netdevs.exclude", "", {.check = check_pattern}};

inline constexpr size_t kMaxNetdevs = 64;

struct Netdev : sys::Interface {
  std::string path;    // its folder under class/net
  std::string device;  // the RDMA device and port above it; empty if only the settings name it
  std::string port;
  bool infiniband = false;  // it is IPoIB's, and has no Ethernet below it

  bool operator==(const Netdev&) const = default;
};

// What one collector covers beyond the others.
struct MoreNetdevs {
  TextList patterns;  // as if netdevs.include had them
  size_t limit = kMaxNetdevs;
};

// The netdevs behind the ports of physical functions, and then those that netdevs.include names.
// A bond or a VLAN stands for the netdevs below it. Each is listed once, under the first device
// that has it. What had to be left out is reported to `batch`.
std::vector<Netdev> covered_netdevs(const Context& context, Batch& batch,
                                    const MoreNetdevs& more = {});

// How often the carrier of the netdev at `path` has come or gone. It is `last` while that cannot be
// read, which is no sign that a cable has moved.
uint64_t carrier_changes(const std::string& path, uint64_t last);

// Cause::unsupported where the inventory's tree is a capture or made up. The kernel would answer
// for this machine's netdevs of the same names, so a collector checks this before it asks.
Result<void> require_live_netdevs(const Inventory& inventory);

}  // namespace fabricscope
