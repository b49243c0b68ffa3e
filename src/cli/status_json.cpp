#include "cli/json.hpp"
#include "cli/status_view.hpp"
#include "diagnose/json_shapes.hpp"

namespace fabricscope::cli {
namespace {

Json describe(const diagnose::PortStatus& port) {
  return {
      {"device", port.device},
      {"port", port.port},
      {"netdev", or_null(port.netdev)},
      {"link_layer", or_null(port.link_layer)},
      {"state", or_null(port.state)},
      {"physical_state", or_null(port.physical_state)},
      {"speed_bytes_per_second", or_null(port.speed_bytes_per_second)},
      {"width_lanes", or_null(port.width_lanes)},
      {"transmit_bytes_per_second", or_null(port.transmit_bytes_per_second)},
      {"receive_bytes_per_second", or_null(port.receive_bytes_per_second)},
      {"transmit_packets_per_second", or_null(port.transmit_packets_per_second)},
      {"receive_packets_per_second", or_null(port.receive_packets_per_second)},
      {"cnps_per_second", or_null(port.cnps_per_second)},
      {"errors_per_second", or_null(port.errors_per_second)},
      {"saturated_counters", port.saturated_counters},
  };
}

Json describe(const diagnose::LinkStatus& link) {
  return {
      {"device", or_null(link.device)},
      {"port", or_null(link.port)},
      {"netdev", or_null(link.netdev)},
      {"state", or_null(link.state)},
      {"down_reason", or_null(link.down_reason)},
      {"speed_bytes_per_second", or_null(link.speed_bytes_per_second)},
      {"fec", or_null(link.fec)},
      {"pre_fec_ber", or_null(link.pre_fec_ber)},
      {"vendor", or_null(link.vendor)},
      {"part_number", or_null(link.part_number)},
      {"serial", or_null(link.serial)},
      {"temperature_celsius", or_null(link.temperature_celsius)},
      {"receive_margin_db", or_null(link.receive_margin_db)},
      {"transmit_margin_db", or_null(link.transmit_margin_db)},
  };
}

Json describe(const diagnose::NeighborStatus& neighbor) {
  const auto whole = [](const std::optional<double>& value) {
    return value ? Json(static_cast<uint64_t>(*value)) : Json();
  };
  return {
      {"device", or_null(neighbor.device)},
      {"port", or_null(neighbor.port)},
      {"netdev", or_null(neighbor.netdev)},
      {"network", neighbor.network},
      {"silent_cause", or_null(neighbor.silent_cause)},
      {"kind", or_null(neighbor.kind)},
      {"switch", or_null(neighbor.name)},
      {"switch_id", or_null(neighbor.id)},
      {"switch_port", or_null(neighbor.far_port)},
      {"vlan_id", whole(neighbor.vlan_id)},
      {"mtu_bytes", whole(neighbor.mtu_bytes)},
      {"pfc_priorities", neighbor.pfc_priorities ? Json(*neighbor.pfc_priorities) : Json()},
      {"age_seconds", whole(neighbor.age_seconds)},
  };
}

Json describe(const diagnose::GpuStatus& gpu) {
  return {
      {"gpu", gpu.index},
      {"uuid", or_null(gpu.uuid)},
      {"pci_bus_id", gpu.pci_bus_id},
      {"model", or_null(gpu.model)},
      {"state", gpu.is_up ? "up" : "lost"},
      {"temperature_celsius", or_null(gpu.temperature_celsius)},
      {"power_watts", or_null(gpu.power_watts)},
      {"sm_clock_hertz", or_null(gpu.sm_clock_hertz)},
      {"utilization_ratio", or_null(gpu.utilization_ratio)},
      {"active_nvlinks", or_null(gpu.active_nvlinks)},
      {"nvlinks_down", gpu.nvlinks_down},
      {"throttled", gpu.throttled},
      {"xids", gpu.xids},
      {"adapters", gpu.adapters},
      {"owners", gpu.owners},
  };
}

Json describe(const SourceState& source) {
  return diagnose::json_of(diagnose::report_of(source));
}

constexpr auto kDescribeStatus = [](const auto& thing) { return describe(thing); };

}  // namespace

std::string status_json(const diagnose::Status& status, const Snapshot& snapshot, bool one_line) {
  const Json report{{"node", snapshot.node},
                    {"ports", json_list(status.ports, kDescribeStatus)},
                    {"links", json_list(status.links, kDescribeStatus)},
                    {"neighbors", json_list(status.neighbors, kDescribeStatus)},
                    {"gpus", json_list(status.gpus, kDescribeStatus)},
                    {"sources", json_list(snapshot.sources, kDescribeStatus)}};
  return printed(report, one_line);
}

}  // namespace fabricscope::cli
