#include "collectors/flows/connections.hpp"

#include <map>

#include "sys/rdma_netlink.hpp"

namespace fabricscope::flows {
namespace {

using Peers = std::map<uint32_t, std::string>;  // by queue pair

Result<Peers> peers_on(const std::string& name) {
  auto netlink = TRY(sys::rdma::Netlink::open());
  Peers peers;
  for (const sys::rdma::Device& device : TRY(netlink.devices())) {
    if (device.name != name) continue;
    for (const sys::rdma::Connection& connection : TRY(netlink.connections(device.index))) {
      if (connection.queue_pair && !connection.peer_address.empty()) {
        peers[*connection.queue_pair] = connection.peer_address;
      }
    }
  }
  return peers;
}

}  // namespace

void name_older_peers(const std::vector<Flow*>& flows) {
  std::map<std::string, Peers> devices;
  for (Flow* flow : flows) {
    if (!flow->is_new || flow->peer != kUnknownPeer || flow->transport == "ud") continue;
    const auto [device, is_first] = devices.try_emplace(flow->device);
    if (is_first) device->second = peers_on(flow->device).value_or({});
    if (const auto peer = device->second.find(flow->queue_pair); peer != device->second.end()) {
      flow->peer = peer->second;
    }
  }
}

}  // namespace fabricscope::flows
