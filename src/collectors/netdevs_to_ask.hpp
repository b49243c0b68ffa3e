// How a pass begins for the collectors that ask network drivers.
#pragma once

#include <vector>

#include "collectors/surveyed.hpp"
#include "inventory/netdevs.hpp"
#include "sys/netdev_news.hpp"

namespace fabricscope {

class NetdevsToAsk {
 public:
  // The covered netdevs, of which there is at least one, or why no driver can be asked.
  Result<std::vector<Netdev>> get(const Context& context, Batch& batch) {
    TRY(require_live_netdevs(context.inventory));
    const auto& netdevs =
        covered_.get(context, batch, news_.take(), [&] { return covered_netdevs(context, batch); });
    if (!netdevs.empty()) return netdevs;
    return failure(Cause::unsupported, "no RDMA port has a netdev; {} can name others",
                   kIncludeNetdevs.key);
  }

 private:
  sys::NetdevNews news_;
  Surveyed<std::vector<Netdev>> covered_;
};

}  // namespace fabricscope
