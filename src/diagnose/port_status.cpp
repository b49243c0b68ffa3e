#include "diagnose/natural_order.hpp"
#include "diagnose/status.hpp"

namespace fabricscope::diagnose {
namespace {

struct Column {
  std::string_view metric;
  std::optional<double> PortStatus::* field;
};

constexpr Column kPortLevels[] = {
    {"fabric_rdma_port_speed_bytes_per_second", &PortStatus::speed_bytes_per_second},
    {"fabric_rdma_port_width_lanes", &PortStatus::width_lanes},
};

// A field is the sum of its metrics' rates.
constexpr Column kRates[] = {
    {"fabric_rdma_transmit_bytes_total", &PortStatus::transmit_bytes_per_second},
    {"fabric_rdma_receive_bytes_total", &PortStatus::receive_bytes_per_second},
    {"fabric_rdma_transmit_packets_total", &PortStatus::transmit_packets_per_second},
    {"fabric_rdma_receive_packets_total", &PortStatus::receive_packets_per_second},
    {"fabric_rdma_cnp_sent_total", &PortStatus::cnps_per_second},
    {"fabric_rdma_cnp_handled_total", &PortStatus::cnps_per_second},
    {"fabric_rdma_symbol_errors_total", &PortStatus::errors_per_second},
    {"fabric_rdma_link_downed_total", &PortStatus::errors_per_second},
    {"fabric_rdma_link_error_recoveries_total", &PortStatus::errors_per_second},
    {"fabric_rdma_receive_errors_total", &PortStatus::errors_per_second},
    {"fabric_rdma_transmit_discards_total", &PortStatus::errors_per_second},
    {"fabric_rdma_icrc_errors_total", &PortStatus::errors_per_second},
    {"fabric_rdma_out_of_sequence_total", &PortStatus::errors_per_second},
    {"fabric_rdma_sequence_naks_received_total", &PortStatus::errors_per_second},
    {"fabric_rdma_ack_timeouts_total", &PortStatus::errors_per_second},
    {"fabric_rdma_out_of_buffer_total", &PortStatus::errors_per_second},
    {"fabric_rdma_retries_exceeded_total", &PortStatus::errors_per_second},
};

constexpr std::string_view kStates[] = {"unknown", "down",   "init",
                                        "armed",   "active", "active_defer"};
constexpr std::string_view kPhysicalStates[] = {
    "unknown", "sleep", "polling", "disabled", "training", "link_up", "error_recovery", "phy_test"};

std::string word_for(double number, std::span<const std::string_view> words) {
  return std::string(
      words[number < static_cast<double>(words.size()) ? static_cast<size_t>(number) : 0]);
}

std::string key_of(const Observation& seen) {
  return fmt::format("{}/{}", label_of(seen, "device"), label_of(seen, "port"));
}

void take(const Observation& seen, PortStatus& port) {
  const std::string_view name = seen.name;
  for (const Column& column : kPortLevels) {
    if (column.metric == name) port.*column.field = seen.last.real();
  }
  for (const Column& column : kRates) {
    if (column.metric != name || !seen.per_second() || seen.resets > 0) continue;
    port.*column.field = (port.*column.field).value_or(0) + *seen.per_second();
  }
  if (name == "fabric_rdma_port_state") {
    port.state = word_for(seen.last.real(), kStates);
  } else if (name == "fabric_rdma_port_physical_state") {
    port.physical_state = word_for(seen.last.real(), kPhysicalStates);
  } else if (name == "fabric_rdma_counter_saturated" && seen.last.real() == 1) {
    port.saturated_counters.emplace_back(seen.label("counter"));
  }
}

}  // namespace

std::vector<PortStatus> port_statuses(std::span<const Observation> all) {
  ByName<PortStatus> ports;
  for (const Observation& seen : all) {
    if (seen.name != "fabric_rdma_port_info") continue;
    ports[key_of(seen)] = {label_of(seen, "device"), label_of(seen, "port"),
                           label_of(seen, "netdev"), label_of(seen, "link_layer")};
  }
  for (const Observation& seen : all) {
    // In switchdev mode a device keeps its first port's counters as its own.
    const std::string key = key_of(seen);
    const auto found = key.ends_with('/') ? ports.lower_bound(key) : ports.find(key);
    if (found != ports.end() && found->first.starts_with(key)) take(seen, found->second);
  }
  return values_of(std::move(ports));
}

}  // namespace fabricscope::diagnose
