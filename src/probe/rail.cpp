#include "probe/rail.hpp"

#include <ifaddrs.h>

#include <algorithm>
#include <bit>

#include "fabricscope/text.hpp"
#include "inventory/ports.hpp"
#include "probe/rendezvous.hpp"
#include "probe/verbs.hpp"

namespace fabricscope::probe {
namespace {

// These make the UDP source port from a datagram's flow label.
constexpr std::string_view kLabelledDrivers[] = {"mlx5_core", "hns3"};

struct Assigned {
  std::string interface;
  Subnet subnet;
};

// IPv4 comes first.
Result<std::vector<Assigned>> assigned_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return system_failure(errno, "the node's addresses");
  const std::unique_ptr<ifaddrs, verbs::Destroy<freeifaddrs>> owner(first);
  std::vector<Assigned> found;
  for (const uint8_t version : {uint8_t{4}, uint8_t{6}}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      Subnet subnet{address_of(entry->ifa_addr)};
      if (subnet.base.version != version || subnet.base.is_link_local()) continue;
      for (const uint8_t byte : address_of(entry->ifa_netmask).bytes) {
        subnet.prefix_bits += std::popcount(byte);
      }
      const std::string_view label = entry->ifa_name;  // "eth0:1" for an alias
      found.push_back({std::string(label.substr(0, label.find(':'))), subnet});
    }
  }
  return found;
}

Result<void> choose_roce_gid(Rail& rail, const ibv_port_attr& port, uint64_t wanted,
                             std::span<const Assigned> assigned) {
  std::vector<ibv_gid_entry> usable;
  for (uint32_t index = 0; std::cmp_less(index, std::min(port.gid_tbl_len, 256)); ++index) {
    ibv_gid_entry entry{};
    if (wanted != 0 && index != wanted) continue;
    if (ibv_query_gid_ex(rail.context.get(), rail.port_number, index, &entry, 0) != 0) continue;
    if (entry.gid_type != IBV_GID_TYPE_ROCE_V2) continue;
    usable.push_back(entry);
    if (entry.gid.global.subnet_prefix == 0) break;  // IPv4, which is preferred
  }
  for (const auto& [interface, subnet] : assigned) {
    for (const ibv_gid_entry& entry : usable) {
      if (!std::ranges::equal(entry.gid.raw, gid_of(subnet.base))) continue;
      rail.interface = interface;
      rail.subnet = subnet;
      rail.gid = gid_of(subnet.base);
      rail.gid_index = static_cast<uint8_t>(entry.gid_index);
      return {};
    }
  }
  if (!rail.address()) return failure(Cause::unsupported, "it has no IP address");
  return failure(Cause::missing, "it has no RoCE v2 GID for {}{}", rail.address().text(),
                 wanted != 0 ? fmt::format(" at index {}", wanted) : "");
}

Result<void> describe(Rail& rail, const Device& device, const Settings& settings,
                      std::span<const Assigned> assigned) {
  ibv_port_attr port{};
  TRY(verbs::check(ibv_query_port(rail.context.get(), rail.port_number, &port), "its port"));
  rail.active = port.state == IBV_PORT_ACTIVE;
  rail.mtu = static_cast<uint16_t>(128 << port.active_mtu);
  rail.infiniband = port.link_layer != IBV_LINK_LAYER_ETHERNET;
  if (!rail.infiniband) {
    // Only Soft-RoCE has a `parent`.
    rail.source_port_is_known = std::ranges::count(kLabelledDrivers, device.driver) > 0 ||
                                sys::resolve(device.path + "/parent");
    return choose_roce_gid(rail, port, settings.get(kGidIndex), assigned);
  }
  if (!rail.address()) return failure(Cause::unsupported, "it has no IPoIB address");
  ibv_gid gid{};
  if (ibv_query_gid(rail.context.get(), rail.port_number, 0, &gid) != 0) {
    return system_failure(errno, "its GID");
  }
  std::ranges::copy(gid.raw, rail.gid.begin());
  rail.lid = port.lid;
  rail.needs_route_header = (port.flags & IBV_QPF_GRH_REQUIRED) != 0;
  return {};
}

Rail rail_at(const Device& device, const Port& port, std::span<const Assigned> assigned) {
  Rail rail{device.name, port.number, port.netdev};
  rail.port_number = static_cast<uint8_t>(parse_count(port.number).value_or(0));
  const auto own = std::ranges::find(assigned, port.netdev, &Assigned::interface);
  if (own == assigned.end()) return rail;
  rail.interface = own->interface;
  rail.subnet = own->subnet;
  return rail;
}

size_t common_bits(const Address& left, const Address& right) {
  const auto [ours, theirs] = std::ranges::mismatch(left.bytes, right.bytes);
  if (ours == left.bytes.end()) return 128;
  return 8 * (ours - left.bytes.begin()) + std::countl_zero(static_cast<uint8_t>(*ours ^ *theirs));
}

}  // namespace

bool Rail::is_same(const Rail& other) const {
  const auto essence = [](const Rail& rail) {
    return std::tie(rail.context, rail.port_number, rail.subnet, rail.interface, rail.gid_index,
                    rail.lid, rail.mtu);
  };
  return essence(*this) == essence(other) && problem.has_value() == other.problem.has_value();
}

int Rail::news() const {
  return context->async_fd;
}

Result<void> Rail::read_news() const {
  verbs::discard_events(*context);
  ibv_gid now{};
  const bool is_there = ibv_query_gid(context.get(), port_number, gid_index, &now) == 0 &&
                        std::ranges::equal(now.raw, gid);
  if (is_there) return {};
  return failure(Cause::unsupported, "it has lost the address {}", address().text());
}

Result<std::vector<Rail>> survey(const Inventory& inventory, const Settings& settings,
                                 std::span<const Rail> known) {
  const bool all_virtual = std::ranges::all_of(inventory.devices, &Device::is_virtual);
  const std::vector<Assigned> assigned = TRY(assigned_addresses());
  const verbs::Devices listed;
  std::vector<Rail> rails;
  for (const Device& device : inventory.devices) {
    if (device.tenant || (device.is_virtual() && !all_virtual)) continue;
    const auto before = std::ranges::find(known, device.name, &Rail::device);
    const auto context =
        listed.open(device.name, before == known.end() ? nullptr : before->context);
    if (context) verbs::discard_events(**context);
    const auto ports = ports_of(device);
    if (!ports && ports.error().cause == Cause::limit) return ports.error();
    for (const Port& port : ports.value_or({})) {
      Rail& rail = rails.emplace_back(rail_at(device, port, assigned));
      rail.context = context.value_or(nullptr);
      const auto described = context ? describe(rail, device, settings, assigned) : context.error();
      if (!described) rail.problem = described.error();
    }
  }
  return rails;
}

bool is_own(const Peer& peer, std::span<const Rail> rails) {
  return std::ranges::count(rails, peer.address, &Rail::address) > 0;
}

std::vector<const Rail*> rails_toward(const Peer& peer, std::span<const Rail> rails) {
  std::vector<const Rail*> chosen;
  const Rail* most_alike = nullptr;
  for (const Rail& rail : rails) {
    if (rail.address().version != peer.address.version) continue;
    if (!peer.device.empty()) {
      if (rail.device == peer.device) chosen.push_back(&rail);
    } else if (rail.subnet.contains(peer.address)) {
      chosen.push_back(&rail);
    } else if (most_alike == nullptr || common_bits(rail.address(), peer.address) >
                                            common_bits(most_alike->address(), peer.address)) {
      most_alike = &rail;
    }
  }
  if (chosen.empty() && most_alike != nullptr) chosen.push_back(most_alike);
  return chosen;
}

}  // namespace fabricscope::probe
