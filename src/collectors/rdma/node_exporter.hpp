// node_exporter's names for the same files, which `compat: node_exporter` adds so that dashboards
// made for it keep working. Values are as it gives them: no wrap is carried.
#pragma once

#include <algorithm>
#include <string_view>

#include "fabricscope/metric.hpp"

namespace fabricscope::rdma::node_exporter {

// The help is the path of the file, which is also how a file finds its metric.
consteval Metric from(std::string_view path, std::string_view name) {
  return name.ends_with("_total") ? counter(name, {"device", "port"}, path)
                                  : gauge(name, {"device", "port"}, path);
}

// clang-format off
inline constexpr Metric kMetrics[] = {
    gauge("node_infiniband_info", {"board_id", "device", "firmware_version", "hca_type"},
          "A device's identity; always 1."),
    from("counters/VL15_dropped", "node_infiniband_vl15_dropped_total"),
    from("counters/excessive_buffer_overrun_errors",
         "node_infiniband_excessive_buffer_overrun_errors_total"),
    from("counters/link_downed", "node_infiniband_link_downed_total"),
    from("counters/link_error_recovery", "node_infiniband_link_error_recovery_total"),
    from("counters/local_link_integrity_errors",
         "node_infiniband_local_link_integrity_errors_total"),
    from("counters/multicast_rcv_packets", "node_infiniband_multicast_packets_received_total"),
    from("counters/multicast_xmit_packets", "node_infiniband_multicast_packets_transmitted_total"),
    from("counters/port_rcv_constraint_errors",
         "node_infiniband_port_constraint_errors_received_total"),
    from("counters/port_rcv_data", "node_infiniband_port_data_received_bytes_total"),
    from("counters/port_rcv_discards", "node_infiniband_port_discards_received_total"),
    from("counters/port_rcv_errors", "node_infiniband_port_errors_received_total"),
    from("counters/port_rcv_packets", "node_infiniband_port_packets_received_total"),
    from("counters/port_rcv_remote_physical_errors",
         "node_infiniband_port_receive_remote_physical_errors_total"),
    from("counters/port_rcv_switch_relay_errors",
         "node_infiniband_port_receive_switch_relay_errors_total"),
    from("counters/port_xmit_constraint_errors",
         "node_infiniband_port_constraint_errors_transmitted_total"),
    from("counters/port_xmit_data", "node_infiniband_port_data_transmitted_bytes_total"),
    from("counters/port_xmit_discards", "node_infiniband_port_discards_transmitted_total"),
    from("counters/port_xmit_packets", "node_infiniband_port_packets_transmitted_total"),
    from("counters/port_xmit_wait", "node_infiniband_port_transmit_wait_total"),
    from("counters/symbol_error", "node_infiniband_symbol_error_total"),
    from("counters/unicast_rcv_packets", "node_infiniband_unicast_packets_received_total"),
    from("counters/unicast_xmit_packets", "node_infiniband_unicast_packets_transmitted_total"),
    from("counters_ext/port_multicast_rcv_packets",
         "node_infiniband_legacy_multicast_packets_received_total"),
    from("counters_ext/port_multicast_xmit_packets",
         "node_infiniband_legacy_multicast_packets_transmitted_total"),
    from("counters_ext/port_rcv_data_64", "node_infiniband_legacy_data_received_bytes_total"),
    from("counters_ext/port_rcv_packets_64", "node_infiniband_legacy_packets_received_total"),
    from("counters_ext/port_unicast_rcv_packets",
         "node_infiniband_legacy_unicast_packets_received_total"),
    from("counters_ext/port_unicast_xmit_packets",
         "node_infiniband_legacy_unicast_packets_transmitted_total"),
    from("counters_ext/port_xmit_data_64", "node_infiniband_legacy_data_transmitted_bytes_total"),
    from("counters_ext/port_xmit_packets_64", "node_infiniband_legacy_packets_transmitted_total"),
    from("hw_counters/duplicate_request", "node_infiniband_duplicate_requests_packets_total"),
    from("hw_counters/implied_nak_seq_err", "node_infiniband_implied_nak_seq_errors_total"),
    from("hw_counters/lifespan", "node_infiniband_lifespan_seconds"),
    from("hw_counters/local_ack_timeout_err", "node_infiniband_local_ack_timeout_errors_total"),
    from("hw_counters/np_cnp_sent", "node_infiniband_np_cnp_packets_sent_total"),
    from("hw_counters/np_ecn_marked_roce_packets",
         "node_infiniband_np_ecn_marked_roce_packets_received_total"),
    from("hw_counters/out_of_buffer", "node_infiniband_out_of_buffer_drops_total"),
    from("hw_counters/out_of_sequence", "node_infiniband_out_of_sequence_packets_received_total"),
    from("hw_counters/packet_seq_err", "node_infiniband_packet_sequence_errors_total"),
    from("hw_counters/req_cqe_error", "node_infiniband_req_cqes_errors_total"),
    from("hw_counters/req_cqe_flush_error", "node_infiniband_req_cqes_flush_errors_total"),
    from("hw_counters/req_remote_access_errors", "node_infiniband_req_remote_access_errors_total"),
    from("hw_counters/req_remote_invalid_request",
         "node_infiniband_req_remote_invalid_request_errors_total"),
    from("hw_counters/resp_cqe_error", "node_infiniband_resp_cqes_errors_total"),
    from("hw_counters/resp_cqe_flush_error", "node_infiniband_resp_cqes_flush_errors_total"),
    from("hw_counters/resp_local_length_error", "node_infiniband_resp_local_length_errors_total"),
    from("hw_counters/resp_remote_access_errors",
         "node_infiniband_resp_remote_access_errors_total"),
    from("hw_counters/rnr_nak_retry_err", "node_infiniband_rnr_nak_retry_packets_received_total"),
    from("hw_counters/roce_adp_retrans", "node_infiniband_roce_adp_retransmits_total"),
    from("hw_counters/roce_adp_retrans_to", "node_infiniband_roce_adp_retransmits_timeout_total"),
    from("hw_counters/roce_slow_restart", "node_infiniband_roce_slow_restart_used_total"),
    from("hw_counters/roce_slow_restart_cnps", "node_infiniband_roce_slow_restart_cnps_total"),
    from("hw_counters/roce_slow_restart_trans", "node_infiniband_roce_slow_restart_total"),
    from("hw_counters/rp_cnp_handled", "node_infiniband_rp_cnp_packets_handled_total"),
    from("hw_counters/rp_cnp_ignored", "node_infiniband_rp_cnp_ignored_packets_received_total"),
    from("hw_counters/rx_atomic_requests", "node_infiniband_rx_atomic_requests_total"),
    from("hw_counters/rx_dct_connect", "node_infiniband_rx_dct_connect_requests_total"),
    from("hw_counters/rx_icrc_encapsulated", "node_infiniband_rx_icrc_encapsulated_errors_total"),
    from("hw_counters/rx_read_requests", "node_infiniband_rx_read_requests_total"),
    from("hw_counters/rx_write_requests", "node_infiniband_rx_write_requests_total"),
    from("phys_state", "node_infiniband_physical_state_id"),
    from("rate", "node_infiniband_rate_bytes_per_second"),
    from("state", "node_infiniband_state_id"),
};
// clang-format on

consteval const Metric& metric(std::string_view name) {
  return find_metric(kMetrics, name);
}

// For a path below a port's folder; null where node_exporter does not read it.
inline const Metric* metric_for(std::string_view path) {
  const Metric* found = std::ranges::find(kMetrics, path, &Metric::help);
  return found == std::end(kMetrics) ? nullptr : found;
}

}  // namespace fabricscope::rdma::node_exporter
