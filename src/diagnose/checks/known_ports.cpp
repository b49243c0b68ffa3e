#include "diagnose/checks/known_ports.hpp"

#include <algorithm>
#include <set>

#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

std::vector<std::string> identities_of(const KnownPort& port) {
  const auto& [device, number, netdev] = port.place;
  std::vector<std::string> identities;
  if (!port.pci_address.empty()) identities.push_back("pci " + port.pci_address + '/' + number);
  if (port.guid.find_first_not_of("0:") != std::string::npos) {
    identities.push_back("guid " + port.guid + '/' + number);
  }
  if (port.pci_address.empty()) {
    identities.push_back(device.empty() ? "netdev " + netdev : "name " + device + '/' + number);
  }
  return identities;
}

KnownPort describe(const PortView& port, const LinkView& link) {
  KnownPort known{link.place};
  if (port.device == nullptr) return known;
  known.pci_address = port.device->info("pci_address");
  known.guid = port.device->info("guid");
  return known;
}

}  // namespace

KnownPorts::KnownPorts(std::span<const KnownPort> known) {
  for (const KnownPort& port : known) {
    for (std::string& identity : identities_of(port)) by_identity_.emplace(identity, &port);
  }
}

const KnownPort* KnownPorts::find(const PortView& port, const LinkView& link) const {
  const KnownPort* renamed = nullptr;
  for (const std::string& identity : identities_of(describe(port, link))) {
    const auto [first, last] = by_identity_.equal_range(identity);
    for (auto at = first; at != last; ++at) {
      if (at->second->place.netdev == link.place.netdev) return at->second;
      // The members of a bond differ in nothing but their netdevs.
      if (port.links.size() == 1 && renamed == nullptr) renamed = at->second;
    }
  }
  return renamed;
}

std::vector<KnownPort> with_vanished(std::vector<KnownPort> known, const NodeView& node) {
  for (const DeviceView& device : node.devices()) {
    if (device.is_present() || device.is_virtual()) continue;
    KnownPort port{{device.place.device, "1", ""},
                   std::string(device.info("pci_address")),
                   std::string(device.info("guid"))};
    for (const Observation& info : node.evidence.named("fabric_rdma_port_info")) {
      if (info.label("device") != port.place.device || info.label("port") != "1") continue;
      port.place.netdev = info.label("netdev");
    }
    const auto is_it = [&](const KnownPort& other) {
      return other.place.device == port.place.device && other.pci_address == port.pci_address;
    };
    if (std::ranges::none_of(known, is_it)) known.push_back(std::move(port));
  }
  return known;
}

Place place_of_missing(const KnownPort& port, const NodeView& node) {
  const DeviceView* namesake = node.device_at(port.place);
  const bool is_taken = namesake != nullptr && namesake->is_present();
  return {is_taken && !port.pci_address.empty() ? port.pci_address : port.place.device};
}

std::vector<const KnownPort*> missing_ports(std::span<const KnownPort> known,
                                            const NodeView& node) {
  std::set<std::string> present;
  std::set<std::string_view> bonded;  // a bond leaves one RDMA device where there were two
  for (const PortView& port : node.ports()) {
    for (std::string& one : identities_of(describe(port, port.links.front()))) present.insert(one);
    for (const LinkView& link : port.links) {
      if (port.links.size() > 1) bonded.insert(link.place.netdev);
    }
  }
  std::vector<const KnownPort*> missing;
  for (const KnownPort& port : known) {
    const auto is_present = [&](const std::string& identity) { return present.contains(identity); };
    if (std::ranges::none_of(identities_of(port), is_present) &&
        !bonded.contains(port.place.netdev)) {
      missing.push_back(&port);
    }
  }
  return missing;
}

std::vector<KnownPort> learn_ports(std::span<const KnownPort> known, const NodeView& node,
                                   const Settings& settings) {
  const KnownPorts index(known);
  std::vector<KnownPort> learnt(known.begin(), known.end());
  for (const PortView& port : node.ports()) {
    // Virtual functions come and go with Pods, and while `rdma` is off a device has no identity.
    if (port.is_virtual() || (port.device == nullptr && !port.place.device.empty())) continue;
    for (const LinkView& link : port.links) {
      if (!link.is_up) continue;
      const KnownPort* before = index.find(port, link);
      if (before == nullptr && learnt.size() >= kMostKnownPorts) continue;
      KnownPort& kept = before != nullptr ? learnt[before - known.data()] : learnt.emplace_back();
      // A short run hears no neighbour and may see no netdev below a bond. It takes nothing away.
      KnownPort now = describe(port, link);
      if (before != nullptr && link.find("fabric_link_up") == nullptr) {
        now.place.netdev = before->place.netdev;
      }
      now.cable = cable_of(link);
      if (now.cable.switch_name.empty()) {
        now.cable.switch_name = kept.cable.switch_name;
        now.cable.switch_port = kept.cable.switch_port;
      }
      if (now.cable.module_serial.empty()) now.cable.module_serial = kept.cable.module_serial;
      kept = std::move(now);
    }
  }
  const TextList unused = settings.get(kUnusedPorts);
  std::erase_if(learnt, [&](const KnownPort& port) {
    return names_place(unused, port.place, port.pci_address);
  });
  return learnt;
}

}  // namespace fabricscope::diagnose
