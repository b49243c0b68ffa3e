// The way from an adapter to memory: its PCIe link, ACS, and its NUMA node.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diagnose/checks/rules.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::string_view kAcs = "fabric_pci_acs_info";
constexpr std::string_view kBandwidth = "fabric_pci_path_bandwidth_bytes_per_second";
constexpr std::string_view kPlatform = "fabric_pci_platform_info";

using Devices = std::vector<const DeviceView*>;

bool is_in_guest(const DeviceView& device) {
  return device.label(kPlatform, "machine") == "virtual";
}

// One setting of the machine is one finding, however many adapters it touches.
Place place_of(const Devices& devices) {
  return devices.size() == 1 ? devices.front()->place : Place();
}

std::string names_of(const Devices& devices) {
  std::vector<std::string_view> names;
  names.reserve(devices.size());
  for (const DeviceView* device : devices) names.push_back(device->place.device);
  return fmt::to_string(fmt::join(names, ", "));
}

// Empty if the adapter's own link is as good as its two ends allow.
std::string describe_own_link(const DeviceView& device) {
  const auto best = [&](std::string_view own, std::string_view slot) {
    const double most = device.level(own).value_or(0);
    return std::min(most, device.level(slot).value_or(most));
  };
  const double lanes = device.level("fabric_pci_link_lanes").value_or(0);
  const double speed = device.level("fabric_pci_link_speed_transfers_per_second").value_or(0);
  const double best_lanes = best("fabric_pci_link_max_lanes", "fabric_pci_slot_max_lanes");
  const double best_speed = best("fabric_pci_link_max_speed_transfers_per_second",
                                 "fabric_pci_slot_max_speed_transfers_per_second");
  if (lanes >= best_lanes && speed >= best_speed) return "";
  return fmt::format("The PCIe link trained to x{} at {:g} GT/s, not x{} at {:g} GT/s", lanes,
                     speed / 1e9, best_lanes, best_speed / 1e9);
}

// The path's maximum is what both ends of each link support, so a slow slot is no fault.
void check_link(const DeviceView& device, Report& report) {
  const auto now = device.level(kBandwidth);
  const auto best = device.level("fabric_pci_path_max_bandwidth_bytes_per_second");
  if (!now || !best) return report.omit({"pcie_link", device.place, "it shows no PCIe link"});
  if (*now >= *best) return;

  double wire = 0;
  for (const PortView* port : device.ports) {
    if (port->is_up) wire += port->level("fabric_rdma_port_speed_bytes_per_second").value_or(0);
  }
  std::string link = describe_own_link(device);
  if (link.empty()) {
    link = fmt::format("The PCIe link below the bridge {} trained down",
                       device.label("fabric_pci_path_narrowest_info", "bridge"));
  }
  // In a guest the slot's abilities are the hypervisor's invention.
  const bool holds_back = *now < wire && !is_in_guest(device);
  report.add({"pcie_link", holds_back ? Severity::critical : Severity::warning, device.place,
              fmt::format("{}, and carries {:.0f} of {:.0f} Gb/s{}", link, *now * 8e-9,
                          *best * 8e-9, *now < wire ? ", for a port of " + speed_text(wire) : ""),
              "Power-cycle the node. If the link stays so, reseat the adapter and its riser."});
}

// The ports of one card are functions on one link.
void check_links(const Devices& devices, Report& report) {
  std::set<std::string_view> cards;
  const auto card_of = [](const DeviceView* device) {
    const std::string_view address = device->label("fabric_pci_info", "pci_address");
    return address.substr(0, address.rfind('.'));
  };
  for (const bool is_used : {true, false}) {
    for (const DeviceView* device : devices) {
      if (std::ranges::any_of(device->ports, &PortView::is_up) != is_used) continue;
      if (cards.insert(card_of(device)).second) check_link(*device, report);
    }
  }
}

// Empty unless ACS has to be on, or costs nothing.
std::string_view excuse_for_acs(const DeviceView& device) {
  if (is_in_guest(device)) return "a virtual machine needs ACS";
  const std::string_view iommu = device.label(kPlatform, "iommu");
  if (iommu == "translated" || iommu == "passthrough") return "the IOMMU is on, and needs ACS";
  const std::string_view gpu = device.label(kPlatform, "nearest_gpu");
  return gpu == "socket" || gpu == "remote" ? "no GPU shares its PCIe switch" : "";
}

// What reaches a root port has gone to the processor anyway.
void check_acs(const Devices& devices, Report& report) {
  Devices slowed;
  std::set<std::string_view> bridges;
  for (const DeviceView* device : devices) {
    std::string_view omitted;
    for (const Observation* acs : device->all(kAcs)) {
      const std::string_view bridge = acs->label("bridge");
      const std::string_view state = acs->label("state");
      if (state == "direct" || bridge == device->label("fabric_pci_info", "root_port")) continue;
      omitted = excuse_for_acs(*device);
      if (omitted.empty() && state == "unknown") omitted = "reading it needs CAP_SYS_ADMIN";
      if (!omitted.empty()) continue;
      bridges.insert(bridge);
      if (slowed.empty() || slowed.back() != device) slowed.push_back(device);
    }
    if (!omitted.empty()) report.omit({"acs", device->place, std::string(omitted)});
  }
  if (slowed.empty()) return;
  report.add({"acs", Severity::warning, place_of(slowed),
              fmt::format("With no IOMMU in use, ACS sends traffic between a GPU and {} through "
                          "the processor, at {}",
                          names_of(slowed), fmt::join(bridges, ", ")),
              "Turn ACS off in the BIOS, or with `setpci -s BRIDGE ECAP_ACS+6.w=0`."});
}

// A machine with one node has -1 for every device, and so have most guests.
void check_numa(const Devices& devices, Report& report) {
  Devices unplaced;
  Devices remote;
  for (const DeviceView* device : devices) {
    const auto is_rail = [](const PortView* port) {
      return port->is_up && (port->network().empty() || port->network() == "scale-out");
    };
    if (is_in_guest(*device) || std::ranges::none_of(device->ports, is_rail)) continue;
    if (device->level("fabric_pci_platform_numa_nodes") > 1 &&
        device->find("fabric_pci_numa_node") == nullptr) {
      unplaced.push_back(device);
    }
    if (device->label(kPlatform, "nearest_gpu") == "remote") remote.push_back(device);
  }
  if (!unplaced.empty()) {
    report.add({"numa", Severity::warning, place_of(unplaced),
                fmt::format("The machine has {} NUMA nodes, but its firmware names none for {}",
                            *unplaced.front()->level("fabric_pci_platform_numa_nodes"),
                            names_of(unplaced)),
                "Update the BIOS, or write the node to the adapter's numa_node in sysfs."});
  }
  if (!remote.empty()) {
    report.add({"numa", Severity::warning, place_of(remote),
                fmt::format("Every GPU is on another socket than {}", names_of(remote)),
                "Move the adapter to a slot beside the GPUs, or keep jobs off it."});
  }
}

}  // namespace

void bus_rules(const NodeView& node, const Expectations& /*expected*/, Report& report) {
  Devices devices;
  for (const DeviceView& device : node.devices()) {
    if (device.find("fabric_pci_info") != nullptr) devices.push_back(&device);
  }
  check_links(devices, report);
  check_acs(devices, report);
  check_numa(devices, report);
}

}  // namespace fabricscope::diagnose
