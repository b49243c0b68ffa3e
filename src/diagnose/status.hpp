// What `status` shows, worked out from two snapshots.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/snapshot.hpp"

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

// In natural order: mlx5_2 before mlx5_10.
std::vector<PortStatus> port_statuses(const Snapshot& before, const Snapshot& after);

}  // namespace fabricscope::diagnose
