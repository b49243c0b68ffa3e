// How a pass begins for the collectors that ask network drivers.
#pragma once

#include <vector>

#include "inventory/netdevs.hpp"

namespace fabricscope {

// The covered netdevs, of which there is at least one, or why no driver can be asked.
inline Result<std::vector<Netdev>> netdevs_to_ask(const Context& context, Batch& batch) {
  TRY(require_live_netdevs(context.inventory));
  std::vector<Netdev> netdevs = covered_netdevs(context, batch);
  if (!netdevs.empty()) return netdevs;
  return failure(Cause::unsupported, "no RDMA port has a netdev; {} can name others",
                 kIncludeNetdevs.key);
}

}  // namespace fabricscope
