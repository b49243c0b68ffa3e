#include "diagnose/why/signals.hpp"

#include <algorithm>

namespace fabricscope::diagnose::why {
namespace {

using enum Level;
using enum Scan;

// Causes come before symptoms, since the first rows get the first places among the suspects.
constexpr Signal kSignals[] = {
    {"errors", port, rate, 0.005},
    {"flaps", port, rate},
    {"state", port, change},
    {"speed", port, change, 0, low},
    {"pcie_bandwidth", port, change},
    {"pcie_errors", port, rate, 0.1},
    {"pcie_failures", port},
    {"pause_sent", port, fleet_rate, 0.005},
    {"pause_frames_sent", port, fleet_rate, 50},
    {"storms", port},
    {"mtu", port, change},
    {"bad_gid", port, appeared},
    {"acs", port, appeared},
    {"finding", port, appeared, 0, present},
    {"lost_inbound", port, rate, 0.02},
    {"lost_outbound", port, rate, 0.02},
    {"probes_lost", port, rate, 0.004},
    {"discards", port},
    {"cnp_sent", port, rate, 500},
    {"cnp_handled", port, rate, 500},
    {"waits", port, rate, 3e5},
    {"pause_received", port, rate, 0.005},
    {"pause_frames_received", port, rate, 50},
    {"margin", port},
    {"bit_errors", port},
    {"bit_times", port},
    {"carrier", port},
    {"light", port},
    {"module_celsius", port},
    {"pcie_capacity", port},
    {"pfc", port},
    {"neighbor_pfc", port},
    {"neighbor_mtu", port},
    {"neighbor_vlan", port},
    {"setting", port},
    {"packets", port},
    {"bytes", port},
    {"netdev", port},
    {"neighbor", port},
    {"module", port},
    {"owner", port},

    {"gpu_up", gpu, low},
    {"gpu_xid", gpu, events},
    {"gpu_throttled", gpu, appeared},
    {"gpu_clock_hertz", gpu, change, 3e7},
    {"gpu_ecc_errors", gpu, rate},
    {"gpu_nvlink_errors", gpu, rate, 0.1},
    {"gpu_nvlinks", gpu, change},
    {"gpu_sm_active", gpu, average},
    {"gpu_celsius", gpu},
    {"gpu_capped", gpu},
    {"gpu_idle", gpu},
    {"gpu_owner", gpu},
    {"gpu_remap_failed", gpu},

    {"switch_errors", switch_port, rate, 0.005},
    {"switch_flaps", switch_port, rate},
    {"switch_up", switch_port, change},
    {"switch_storms", switch_port, rate},
    {"switch_drop_events", switch_port, events},
    {"switch_drops", switch_port, rate, 0.02},
    {"switch_ecn_marks", switch_port, rate, 20},
    {"switch_queue_bytes", switch_port, average, 1e4},
    {"switch_queued_bytes", switch_port, rate, 1},
    {"switch_waits", switch_port, rate, 1000},
    {"switch_pfc_received", switch_port, rate, 50},
    {"switch_pfc_sent", switch_port},
    {"switch_queued_packets", switch_port},
    {"switch_speed", switch_port},
    {"switch_margin", switch_port},

    {"step_seconds", rank},
    {"collective_bytes_per_second", rank},
};

struct Own {
  std::string_view signal;
  std::string_view metric;  // without "fabric_"; its first word tells the layer
  std::string_view noun;
  bool is_scanned = true;
  std::string_view label{};
  std::string_view value{};
};

constexpr bool kUnscanned = false;

constexpr Own kOwn[] = {
    {"errors", "link_crc_errors_total", "CRC errors"},
    {"errors", "link_fec_uncorrectable_blocks_total", "Blocks that FEC could not repair",
     kUnscanned},
    {"errors", "link_pcs_symbol_errors_total", "Uncorrected symbol errors", kUnscanned},
    {"errors", "link_symbol_errors_total", "Frames with a bad symbol", kUnscanned},
    {"errors", "rdma_symbol_errors_total", "Symbol errors"},
    {"errors", "rdma_receive_errors_total", "Damaged packets", kUnscanned},
    {"errors", "rdma_link_error_recoveries_total", "Link retrainings", kUnscanned},
    {"errors", "rdma_local_link_integrity_errors_total", "Link integrity errors", kUnscanned},
    {"errors", "mlxlink_effective_errors_total", "Bit errors after FEC"},
    {"flaps", "rdma_link_downed_total", "Losses of the link"},
    {"flaps", "link_down_events_total", "Link-down events", kUnscanned},
    {"flaps", "link_carrier_changes_total", "Carrier changes"},
    {"state", "rdma_port_state", "The port's state"},
    {"carrier", "link_up", "The carrier"},
    {"speed", "rdma_port_speed_bytes_per_second", "The port"},
    {"speed", "link_speed_bytes_per_second", "The link", kUnscanned},
    {"bit_errors", "link_fec_bit_errors_total", "Corrected bits"},
    {"bit_times", "link_fec_bit_times_total", "Bits"},
    {"margin", "optics_receive_margin_decibels", "The dimmest lane"},
    {"light", "optics_receive_power_watts", "Light"},
    {"module_celsius", "optics_temperature_celsius", "The module"},
    {"pcie_bandwidth", "pci_path_bandwidth_bytes_per_second", "The PCIe path"},
    {"pcie_capacity", "pci_path_max_bandwidth_bytes_per_second", "The PCIe path"},
    {"pcie_errors", "pci_aer_errors_total", "Correctable PCIe errors", true, "severity",
     "correctable"},
    {"pcie_failures", "pci_aer_errors_total", "Uncorrectable PCIe errors", true, "severity",
     "nonfatal"},
    {"pcie_failures", "pci_aer_errors_total", "Fatal PCIe errors", true, "severity", "fatal"},
    {"acs", "pci_acs_info", "ACS", true, "state", "redirect"},
    {"pause_sent", "link_pfc_sent_seconds_total", "The adapter paused its switch"},
    {"pause_sent", "link_pause_sent_seconds_total", "The adapter paused its switch"},
    {"pause_frames_sent", "link_pfc_sent_total", "PFC frames sent"},
    {"pause_frames_sent", "link_pause_sent_total", "Pause frames sent"},
    {"pause_received", "link_pfc_received_seconds_total", "The switch paused the port"},
    {"pause_received", "link_pause_received_seconds_total", "The switch paused the port"},
    {"pause_frames_received", "link_pfc_received_total", "PFC frames received"},
    {"pause_frames_received", "link_pause_received_total", "Pause frames received"},
    {"storms", "link_pause_storm_errors_total", "Pause storms that the adapter broke off"},
    {"lost_inbound", "rdma_out_of_sequence_total", "Packets out of sequence"},
    {"lost_inbound", "rdma_icrc_errors_total", "Packets with a bad ICRC", kUnscanned},
    {"lost_outbound", "rdma_sequence_naks_received_total", "Sequence NAKs"},
    {"lost_outbound", "rdma_ack_timeouts_total", "ACK timeouts"},
    {"lost_outbound", "rdma_retransmits_total", "Retransmissions"},
    {"probes_lost", "probe_lost_total", "Probes lost"},
    {"discards", "link_receive_discards_total", "Frames dropped on arrival"},
    {"discards", "rdma_transmit_discards_total", "Outbound packets discarded"},
    {"cnp_sent", "rdma_cnp_sent_total", "Congestion notifications sent"},
    {"cnp_handled", "rdma_cnp_handled_total", "Congestion notifications received"},
    {"waits", "rdma_transmit_wait_ticks_total", "Ticks spent waiting for credit"},
    {"mtu", "link_mtu_bytes", "The MTU"},
    {"pfc", "link_pfc_enabled", "PFC"},
    {"neighbor_pfc", "neighbor_pfc_enabled", "PFC"},
    {"neighbor_mtu", "neighbor_mtu_bytes", "The switch's largest frame"},
    {"neighbor_vlan", "neighbor_vlan_id", "The switch port's VLAN"},
    {"bad_gid", "link_address_info", "GID", true, "gid", "missing"},
    {"setting", "link_fec_info", "The FEC mode"},
    {"setting", "link_trust_info", "The trusted priority field"},
    {"packets", "rdma_transmit_packets_total", "Packets sent"},
    {"packets", "rdma_receive_packets_total", "Packets received"},
    {"bytes", "rdma_transmit_bytes_total", "Bytes sent"},
    {"netdev", "rdma_port_info", ""},
    {"neighbor", "neighbor_info", ""},
    {"module", "optics_info", ""},
    {"owner", "owner_queue_pairs", ""},
    {"owner", "owner_contexts", ""},
    {"owner", "rdma_owner_info", ""},
    {"finding", "check_finding", ""},

    {"gpu_up", "gpu_up", ""},
    {"gpu_xid", "gpu_xid_events_total", ""},
    {"gpu_throttled", "gpu_throttled", "heat", true, "reason", "software_thermal"},
    {"gpu_throttled", "gpu_throttled", "heat", true, "reason", "hardware_thermal"},
    {"gpu_throttled", "gpu_throttled", "a hardware slowdown", true, "reason", "hardware_slowdown"},
    {"gpu_throttled", "gpu_throttled", "the power brake", true, "reason", "power_brake"},
    {"gpu_capped", "gpu_throttled", "its power cap", true, "reason", "power_cap"},
    {"gpu_idle", "gpu_throttled", "", true, "reason", "idle"},
    {"gpu_clock_hertz", "gpu_clock_hertz", "", true, "clock", "sm"},
    {"gpu_ecc_errors", "gpu_ecc_errors_total", "Uncorrected ECC errors", true, "kind",
     "uncorrected"},
    {"gpu_nvlink_errors", "gpu_nvlink_errors_total", "NVLink replays", true, "kind", "replay"},
    {"gpu_nvlink_errors", "gpu_nvlink_errors_total", "NVLink errors", kUnscanned},
    {"gpu_nvlinks", "gpu_nvlinks", "", true, "state", "active"},
    {"gpu_celsius", "gpu_temperature_celsius", "", true, "sensor", "gpu"},
    {"gpu_remap_failed", "gpu_remap_failed", ""},
    {"gpu_owner", "gpu_owner_info", ""},

    {"switch_errors", "switch_port_fcs_errors_total", "FCS errors"},
    {"switch_errors", "switch_port_symbol_errors_total", "Symbol errors", kUnscanned},
    {"switch_errors", "switch_port_errors_total", "Damaged packets", true, "direction", "receive"},
    {"switch_up", "switch_port_up", ""},
    {"switch_storms", "switch_port_pfc_storms_total", "Pause storms that the watchdog saw"},
    {"switch_drop_events", "switch_drops_total", "Drops"},
    {"switch_drop_events", "switch_sampled_drops_total", "Sampled drops"},
    {"switch_drops", "switch_port_discards_total", "Discards"},
    {"switch_ecn_marks", "switch_roce_ecn_marked_packets_total", "ECN marks", true, "direction",
     "transmit"},
    {"switch_queued_bytes", "switch_queue_depth_bytes_sum", ""},
    {"switch_queued_packets", "switch_queue_depth_bytes_count", ""},
    {"switch_pfc_received", "switch_port_pfc_frames_total", "PFC frames received", true,
     "direction", "receive"},
    {"switch_pfc_sent", "switch_port_pfc_frames_total", "PFC frames sent", true, "direction",
     "transmit"},
    {"switch_speed", "switch_port_speed_bytes_per_second", ""},
    {"switch_margin", "switch_optics_receive_margin_decibels", "The dimmest lane"},
};

}  // namespace

const std::string& label_of(const Labels& labels, std::string_view name) {
  static const std::string kNone;
  const auto found = labels.find(name);
  return found == labels.end() ? kNone : found->second;
}

std::string Source::label(std::string_view ours) const {
  const std::string& theirs = label_of(labels, ours);
  return theirs.empty() ? std::string(ours) : theirs;
}

std::span<const Signal> all_signals() {
  return kSignals;
}

const Signal* find_signal(std::string_view name) {
  const Signal* found = std::ranges::find(kSignals, name, &Signal::name);
  return found == std::end(kSignals) ? nullptr : found;
}

Sources own_sources() {
  Sources sources;
  for (const Own& own : kOwn) {
    Source& source = sources.emplace_back();
    source.signal = find_signal(own.signal);
    source.layer = own.metric.substr(0, own.metric.find('_'));
    source.metric = "fabric_" + std::string(own.metric);
    source.noun = own.noun;
    source.is_scanned = own.is_scanned;
    if (!own.label.empty()) source.match.emplace(own.label, own.value);
  }
  return sources;
}

}  // namespace fabricscope::diagnose::why
