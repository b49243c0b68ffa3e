// What `status` shows, worked out from the observations of the last interval.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/evidence.hpp"

namespace fabricscope::diagnose {

// What could not be measured is empty.
struct PortStatus {
  std::string device;
  std::string port;
  std::string netdev;
  std::string link_layer;
  std::string state;
  std::string physical_state;
  std::optional<double> speed_bytes_per_second;
  std::optional<double> width_lanes;
  std::optional<double> transmit_bytes_per_second;
  std::optional<double> receive_bytes_per_second;
  std::optional<double> transmit_packets_per_second;
  std::optional<double> receive_packets_per_second;
  std::optional<double> cnps_per_second;  // sent and handled
  std::optional<double> errors_per_second;
  std::vector<std::string> saturated_counters;
};

// The cable's end below a port. A bonded port has several, and a netdev need have no port.
struct LinkStatus {
  std::string device;
  std::string port;
  std::string netdev;
  std::string state;  // up, down or disabled
  std::string down_reason;
  std::optional<double> speed_bytes_per_second;
  std::string fec;
  std::optional<double> pre_fec_ber;
  std::string vendor;
  std::string part_number;
  std::string serial;
  std::optional<double> temperature_celsius;
  std::optional<double> receive_margin_db;  // of the worst lane
  std::optional<double> transmit_margin_db;
};

// One end of a cable and a neighbour that it hears, or why it hears none.
struct NeighborStatus {
  std::string device;
  std::string port;
  std::string netdev;
  std::string network;
  std::string silent_cause;
  std::string kind;  // switch or host
  std::string name;
  std::string id;
  std::string far_port;
  std::optional<double> vlan_id;
  std::optional<double> mtu_bytes;
  std::optional<std::vector<uint64_t>> pfc_priorities;
  std::optional<double> age_seconds;
};

struct GpuStatus {
  std::string index;
  std::string uuid;
  std::string pci_bus_id;
  std::string model;
  bool is_up = false;
  std::optional<double> temperature_celsius;
  std::optional<double> power_watts;
  std::optional<double> sm_clock_hertz;
  std::optional<double> utilization_ratio;
  std::optional<double> active_nvlinks;
  std::vector<std::string> nvlinks_down;
  std::vector<std::string> throttled;
  std::vector<std::string> xids;  // since boot
  std::vector<std::string> adapters;
  std::vector<std::string> owners;
};

struct Status {
  std::vector<PortStatus> ports;
  std::vector<LinkStatus> links;
  std::vector<NeighborStatus> neighbors;
  std::vector<GpuStatus> gpus;
};

inline std::string label_of(const Observation& seen, std::string_view name) {
  return std::string(seen.label(name));
}

// All in natural order: mlx5_2 before mlx5_10.
std::vector<PortStatus> port_statuses(std::span<const Observation> all);
std::vector<LinkStatus> link_statuses(std::span<const Observation> all);
std::vector<NeighborStatus> neighbor_statuses(std::span<const Observation> all);
std::vector<GpuStatus> gpu_statuses(std::span<const Observation> all);

}  // namespace fabricscope::diagnose
