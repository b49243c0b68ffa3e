#include "diagnose/snapshot/facts.hpp"

#include "diagnose/checks/words.hpp"
#include "owners/owner.hpp"

namespace fabricscope::diagnose {
namespace {

using enum ChangeKind;
using enum Fact::Trait;

std::string number(const Observation& seen) {
  return fmt::format("{}", seen.last.real());
}

std::string speed(const Observation& seen) {
  return speed_text(seen.last.real());
}

std::string transfers(const Observation& seen) {
  return fmt::format("{:g} GT/s", seen.last.real() / 1e9);
}

std::string yes_or_no(const Observation& seen) {
  return seen.last.real() != 0 ? "yes" : "no";
}

std::string word_for(const Observation& seen, std::initializer_list<const char*> from_one) {
  const double code = seen.last.real();
  if (code < 1 || code > static_cast<double>(from_one.size())) return number(seen);
  return from_one.begin()[static_cast<size_t>(code) - 1];
}

std::string state(const Observation& seen) {
  return word_for(seen, {"down", "init", "armed", "active", "active defer"});
}

std::string physical_state(const Observation& seen) {
  return word_for(seen, {"sleep", "polling", "disabled", "training", "link up", "error recovery"});
}

std::string priority_if_on(const Observation& seen) {
  return seen.last.real() != 0 ? std::string(seen.label("priority")) : "";
}

std::string owner_name(const Observation& seen) {
  const auto text = [&](const char* label) { return std::string(seen.label(label)); };
  // The kernel's own queue pairs come and go with the device.
  if (seen.label("command").starts_with('[') && seen.label("user").empty()) return "";
  return owners::Owner{.namespace_ = text("namespace"),
                       .pod = text("pod"),
                       .slurm_job = text("slurm_job"),
                       .unit = text("unit"),
                       .command = text("command")}
      .brief();
}

// clang-format off
constexpr Fact kFacts[] = {
    {device, "fabric_rdma_device_info", "device", "driver model board", optional | resets},
    {device, "fabric_rdma_device_info", "GUID", "guid", own | unique | resets, "", "adapter replaced"},
    {device, "fabric_rdma_device_info", "PCI address", "pci_address", own | resets},

    {module, "fabric_optics_info", "module", "vendor part_number serial", own | optional | unique, "", "module replaced"},
    {module, "fabric_optics_module_state", "module state", "state"},
    {cable, "fabric_neighbor_info", "neighbour", "switch switch_port", own | optional | unique, "", "cable moved"},

    {link, "fabric_rdma_port_state", "port state", state},
    {link, "fabric_rdma_port_physical_state", "physical state", physical_state},
    {link, "fabric_rdma_port_speed_bytes_per_second", "port speed", speed},
    {link, "fabric_rdma_port_width_lanes", "port lanes", number},
    {link, "fabric_link_enabled", "enabled", yes_or_no},
    {link, "fabric_link_up", "carrier", yes_or_no},
    {link, "fabric_link_down_reason_info", "reason for being down", "reason detail", optional},
    {link, "fabric_link_speed_bytes_per_second", "link speed", speed},
    {link, "fabric_link_lanes", "link lanes", number},
    {link, "fabric_pci_link_lanes", "PCIe lanes", number},
    {link, "fabric_pci_link_speed_transfers_per_second", "PCIe speed", transfers},
    {link, "fabric_pci_path_bandwidth_bytes_per_second", "PCIe path", speed},
    {link, "fabric_devlink_reporter_healthy", "health of reporter", yes_or_no, 0, "reporter"},

    {firmware, "fabric_rdma_device_info", "firmware", "firmware", resets},
    {firmware, "fabric_devlink_firmware_info", "version in flash of", "stored", 0, "component"},
    {firmware, "fabric_optics_info", "module firmware", "firmware"},

    {setting, "fabric_rdma_port_info", "link layer", "link_layer"},
    {setting, "fabric_rdma_port_lid", "LID", number, own},
    {setting, "fabric_rdma_port_subnet_manager_lid", "subnet manager's LID", number},
    {setting, "fabric_rdma_port_gid_info", "GID", "type address", own | optional, "index"},
    {setting, "fabric_link_address_info", "address on", "address", own | optional, "interface"},
    {setting, "fabric_link_gateway_info", "gateway on", "gateway", own | optional, "interface"},
    {setting, "fabric_link_routes", "number of routes", number},
    {setting, "fabric_link_mtu_bytes", "MTU", number},
    {setting, "fabric_link_fec_info", "FEC", "active"},
    {setting, "fabric_link_fec_info", "configured FEC", "configured"},
    {setting, "fabric_link_pause_enabled", "pause on", yes_or_no, 0, "direction"},
    {setting, "fabric_link_pfc_enabled", "PFC priorities", priority_if_on},
    {setting, "fabric_link_trust_info", "trust", "trust"},
    {setting, "fabric_link_dscp_info", "DSCP of priority", "dscp", optional, "priority"},
    {setting, "fabric_neighbor_vlan_id", "neighbour's VLAN", number},
    {setting, "fabric_neighbor_vlans_info", "neighbour's VLANs", "vlans"},
    {setting, "fabric_neighbor_mtu_bytes", "neighbour's MTU", number},
    {setting, "fabric_neighbor_pfc_enabled", "neighbour's PFC priorities", priority_if_on},
    {setting, "fabric_pci_numa_node", "NUMA node", number},
    {setting, "fabric_pci_acs_info", "ACS of", "state", 0, "bridge"},
    {setting, "fabric_pci_platform_info", "IOMMU", "iommu"},

    {owner, "fabric_owner_contexts", "owner", owner_name, own | optional},
    {owner, "fabric_rdma_owner_info", "tenant", owner_name, own | optional},
};
// clang-format on

}  // namespace

std::span<const Fact> facts() {
  return kFacts;
}

}  // namespace fabricscope::diagnose
