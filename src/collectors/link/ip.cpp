#include "collectors/link/ip.hpp"

#include <linux/if_link.h>

#include <algorithm>

#include "collectors/gids.hpp"
#include "collectors/link/metrics.hpp"
#include "collectors/link/routing.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::link {
namespace {

constexpr size_t kMaxVlans = 16;  // of a port
constexpr size_t kMaxListed = 8;  // addresses of a port, and gateways
constexpr std::string_view kUpperPrefix = "upper_";

struct Interface : sys::Interface {
  std::string vlan;
};

struct RocePort {
  const Device* device;
  std::string number;
  std::vector<Interface> interfaces;
};

// Its addresses are its master's. A VRF is a master too, but takes none.
bool is_member(const sys::Directory& netdev) {
  return netdev.folder("bonding_slave") || netdev.folder("brport") ||
         netdev.link_name("master").value_or("") == "ovs-system";
}

// The port's netdev and the VLANs on it: the kernel makes a GID of each of their addresses.
// One VLAN past the bound tells that there are more.
std::vector<Interface> interfaces_of(const std::string& path, const std::string& name,
                                     sys::Rtnetlink& rtnetlink) {
  const auto folder = sys::Directory::open(path);
  const auto own = folder ? folder->count("ifindex") : folder.error();
  if (!own || is_member(*folder)) return {};
  std::vector<Interface> found{{{name, static_cast<uint32_t>(*own)}, ""}};
  for (const auto& entry : folder->list().value_or({})) {
    if (!entry.name.starts_with(kUpperPrefix) || found.size() > kMaxVlans + 1) continue;
    // Asking rtnetlink about a bond would ask each member's driver for its statistics.
    if (folder->text(entry.name + "/uevent").value_or("").find("DEVTYPE=vlan") == name.npos)
      continue;
    const auto index = static_cast<uint32_t>(folder->count(entry.name + "/ifindex").value_or(0));
    const auto link = rtnetlink.link(index);
    if (!link) continue;
    const auto id =
        link->attributes.nest(IFLA_LINKINFO).nest(IFLA_INFO_DATA).number<uint16_t>(IFLA_VLAN_ID);
    found.push_back(
        {{entry.name.substr(kUpperPrefix.size()), index}, std::to_string(id.value_or(0))});
  }
  return found;
}

std::vector<RocePort> roce_ports(const Inventory& inventory, const std::vector<Netdev>& netdevs,
                                 sys::Rtnetlink& rtnetlink) {
  std::vector<RocePort> found;
  for (const Device& device : inventory.devices) {
    if (std::ranges::count(netdevs, device.name, &Netdev::device) == 0) continue;
    const auto folder = sys::Directory::open(device.path);
    for (const Port& port : ports_of(device).value_or({})) {
      if (!folder || port.netdev.empty() || !speaks_roce(*folder, port.number)) continue;
      auto interfaces = interfaces_of(fmt::format("{}/class/net/{}", inventory.sysfs, port.netdev),
                                      port.netdev, rtnetlink);
      if (!interfaces.empty()) found.push_back({&device, port.number, std::move(interfaces)});
    }
  }
  return found;
}

// The best GID that an address has. Empty where the port has no table, as with RoCE turned off.
std::string_view gid_of(const packet::Address& address, const Interface& interface,
                        const sys::Directory& port, std::vector<Gid>& table) {
  const auto look_up = [&] {
    std::string_view best = "missing";
    for (const Gid& gid : table) {
      if (gid.address == address && gid.netdev == interface.name && best != "roce_v2") {
        best = gid.type;
      }
    }
    return best;
  };
  if (look_up() == "roce_v2") return "roce_v2";
  if (!port.file("gids/0")) return "";
  table = read_gids(port, kLargestGidTable);
  return look_up();
}

// Those that stay must still tell whether none, some or all have failed.
void shorten(std::vector<PortIp::Gateway>& gateways) {
  const auto has_failed = [](const PortIp::Gateway& gateway) { return gateway.state == "failed"; };
  const auto others = std::ranges::partition(gateways, has_failed);
  if (!others.empty() && has_failed(gateways[kMaxListed - 1])) {
    gateways[kMaxListed - 1] = std::move(others.front());
  }
  gateways.resize(kMaxListed);
}

PortIp describe(const RocePort& port, const Routing& routing) {
  PortIp ip{.device = port.device->name, .port = port.number};
  const auto leave_out = [&](size_t most, std::string_view what) {
    ip.left_out.push_back(failure(Cause::limit, "{}/{}: has over {} {}; the rest are left out",
                                  ip.device, ip.port, most, what));
  };
  if (routing.excess) {
    ip.left_out.push_back(routing.excess->within(fmt::format("{}/{}", ip.device, ip.port)));
  } else {
    ip.routes = 0;
  }
  std::span interfaces(port.interfaces);
  if (interfaces.size() > 1 + kMaxVlans) {
    interfaces = interfaces.first(1 + kMaxVlans);
    leave_out(kMaxVlans, "VLANs");
  }

  const auto folder = sys::Directory::open(port.device->path + "/ports/" + port.number);
  std::vector<Gid> table;
  size_t addresses = 0;
  for (const Interface& interface : interfaces) {
    const Routing::Netdev& own = routing.netdevs.at(interface.index);
    addresses += own.addresses.size();
    for (const auto& [address, prefix_bits] : own.addresses) {
      if (!folder || ip.addresses.size() == kMaxListed) break;
      if (ip.addresses.empty()) table = read_gids(*folder);
      ip.addresses.push_back({interface.name, interface.vlan,
                              fmt::format("{}/{}", address.text(), prefix_bits),
                              gid_of(address, interface, *folder, table)});
    }
    if (!ip.routes) continue;
    *ip.routes += own.routes;
    for (const auto& [gateway, state] : own.gateways) {
      ip.gateways.push_back({interface.name, gateway.text(), state});
    }
  }
  if (addresses > kMaxListed) leave_out(kMaxListed, "addresses");
  if (ip.gateways.size() > kMaxListed) {
    shorten(ip.gateways);
    leave_out(kMaxListed, "gateways");
  }
  return ip;
}

}  // namespace

Result<std::vector<PortIp>> read_ip(const Inventory& inventory,
                                    const std::vector<Netdev>& netdevs) {
  sys::Rtnetlink rtnetlink = TRY(sys::Rtnetlink::open());
  const std::vector<RocePort> ports = roce_ports(inventory, netdevs, rtnetlink);
  std::vector<PortIp> found;
  if (ports.empty()) return found;

  std::vector<uint32_t> indexes;
  for (const RocePort& port : ports) {
    for (const Interface& interface : port.interfaces) indexes.push_back(interface.index);
  }
  const Routing routing = TRY(read_routing(indexes));
  found.reserve(ports.size());
  for (const RocePort& port : ports) found.push_back(describe(port, routing));
  return found;
}

void publish(const PortIp& ip, Batch& batch) {
  for (const Error& problem : ip.left_out) batch.report(problem);
  for (const PortIp::Address& address : ip.addresses) {
    batch.add(metric("fabric_link_address_info"),
              {ip.device, ip.port, address.interface, address.vlan, address.text, address.gid}, 1);
  }
  batch.add(metric("fabric_link_routes"), {ip.device, ip.port}, ip.routes);
  for (const PortIp::Gateway& gateway : ip.gateways) {
    batch.add(metric("fabric_link_gateway_info"),
              {ip.device, ip.port, gateway.interface, gateway.text, gateway.state}, 1);
  }
}

}  // namespace fabricscope::link
