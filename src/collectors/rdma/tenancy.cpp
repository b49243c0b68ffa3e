#include "collectors/rdma/tenancy.hpp"

#include "collectors/rdma/metrics.hpp"
#include "inventory/netdevs.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope::rdma {
namespace {

constexpr std::pair<const Metric*, const Metric*> kMetered[] = {
    {&metric("fabric_rdma_transmit_bytes_total"),
     &metric("fabric_rdma_owner_transmit_bytes_total")},
    {&metric("fabric_rdma_receive_bytes_total"), &metric("fabric_rdma_owner_receive_bytes_total")},
};

// Nothing, if the process that stood for it has left; the next search finds another.
std::optional<owners::Owner> owner_of(const sys::Network& network, owners::Resolver& resolver) {
  if (network.pid == 0) return owners::Owner();
  auto origin = resolver.origin_of(network.pid);
  if (!network.is_there()) return std::nullopt;
  if (!origin) return owners::Owner::unknown();
  origin->cgroup.container_id.clear();  // a Pod's containers share its network
  return resolver.owner_of(*origin);
}

std::set<std::string> opened_devices() {
  std::set<std::string> names;
  auto netlink = sys::rdma::Netlink::open();
  if (!netlink) return names;
  for (const auto& device : netlink->devices().value_or({})) {
    if (device.counts.contexts > 0) names.insert(device.name);
  }
  return names;
}

}  // namespace

void Tenancy::emit(const Device& device, std::span<PortReader> ports, owners::Resolver& resolver,
                   Batch& batch) {
  const Tenant& tenant = *device.tenant;
  const auto owner = owner_of(tenant.network, resolver);
  if (!owner || !tenant.still_holds()) return;
  if (network_.lock() != tenant.sysfs || owner_ != *owner) meters_.clear();
  network_ = tenant.sysfs;
  owner_ = *owner;

  const sys::Network& network = tenant.network;
  const std::string netns = network.name.empty() ? std::to_string(network.inode) : network.name;
  batch.add(metric("fabric_rdma_owner_info"),
            owner_.labels(device.name, tenant.exclusive ? "exclusive" : "shared", netns), 1);
  for (PortReader& port : ports) {
    for (const auto& [whole, owned] : kMetered) {
      const auto value = port.counters().total(*whole);
      if (!value) continue;
      Meter& meter = meters_.try_emplace({port.number(), owned}, Meter{*value}).first->second;
      meter.total += *value >= meter.last ? *value - meter.last : *value;
      meter.last = *value;
      batch.add(*owned, owner_.labels(device.name, port.number()), meter.total);
    }
  }
}

std::set<uint64_t> find_unowned(std::span<const Device* const> devices,
                                const Inventory& inventory) {
  const auto opened = require_live_netdevs(inventory) ? opened_devices() : std::set<std::string>();
  std::set<uint64_t> unowned;
  for (const Device* device : devices) {
    if (device->is_virtual() && !device->tenant && !opened.contains(device->name) &&
        !netdev_is_away(device->path)) {
      unowned.insert(device->inode);
    }
  }
  return unowned;
}

}  // namespace fabricscope::rdma
