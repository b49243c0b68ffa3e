// The drivers' statistics that have a common name. The spellings are those of Linux 6.12.
#pragma once

#include <string_view>

#include "collectors/link/metrics.hpp"

namespace fabricscope::link {

// A # stands for the digit of a priority or a lane. Where the metric has no such label, and where
// a driver has several rows for one metric, the statistics are added up.
struct StatisticName {
  std::string_view pattern;
  const Metric& metric;
  double per_unit = 1;
  std::string_view beside;  // a name that the table must also have, where drivers differ in meaning
};

inline constexpr double kMicroseconds = 1e6;
inline constexpr std::string_view kOfBnxtPort = "rx_pfc_ena_frames_pri0";

// What holds below InfiniBand too. mlx5's IPoIB netdev also lists the names of the next table, but
// no Ethernet MAC counts for them.
inline constexpr StatisticName kPhysicalLayerNames[] = {
    // mlx5
    {"link_down_events_phy", metric("fabric_link_down_events_total")},
    {"rx_corrected_bits_phy", metric("fabric_link_fec_bit_errors_total")},
    {"rx_bits_phy", metric("fabric_link_fec_bit_times_total")},
    {"rx_err_lane_#_phy", metric("fabric_link_lane_fec_bit_errors_total")},
    {"rx_pcs_symbol_err_phy", metric("fabric_link_pcs_symbol_errors_total")},
    // bnxt_en. Its rx_bits is no denominator: in a capture it is exactly rx_bytes times 8.
    {"link_down_events", metric("fabric_link_down_events_total")},
    {"rx_corrected_bits", metric("fabric_link_fec_bit_errors_total")},
    {"rx_fec_corrected_blocks", metric("fabric_link_fec_corrected_blocks_total")},
    {"rx_fec_uncorrectable_blocks", metric("fabric_link_fec_uncorrectable_blocks_total")},
};

inline constexpr StatisticName kEthernetNames[] = {
    // mlx5
    {"rx_bytes_phy", metric("fabric_link_receive_bytes_total")},
    {"tx_bytes_phy", metric("fabric_link_transmit_bytes_total")},
    {"rx_packets_phy", metric("fabric_link_receive_packets_total")},
    {"tx_packets_phy", metric("fabric_link_transmit_packets_total")},
    {"rx_crc_errors_phy", metric("fabric_link_crc_errors_total")},
    {"rx_symbol_err_phy", metric("fabric_link_symbol_errors_total")},
    {"rx_discards_phy", metric("fabric_link_receive_discards_total")},
    {"tx_discards_phy", metric("fabric_link_transmit_discards_total")},
    {"rx_prio#_buf_discard", metric("fabric_link_host_discards_total")},
    {"rx_prio#_cong_discard", metric("fabric_link_host_discards_total")},
    {"rx_out_of_buffer", metric("fabric_link_queue_discards_total")},
    {"rx_prio#_bytes", metric("fabric_link_priority_receive_bytes_total")},
    {"tx_prio#_bytes", metric("fabric_link_priority_transmit_bytes_total")},
    {"rx_prio#_discards", metric("fabric_link_priority_receive_discards_total")},
    {"rx_prio#_marked", metric("fabric_link_priority_ecn_marks_total")},
    {"rx_pause_ctrl_phy", metric("fabric_link_pause_received_total")},
    {"tx_pause_ctrl_phy", metric("fabric_link_pause_sent_total")},
    {"rx_global_pause_duration", metric("fabric_link_pause_received_seconds_total"), kMicroseconds},
    {"tx_global_pause_duration", metric("fabric_link_pause_sent_seconds_total"), kMicroseconds},
    {"tx_pause_storm_warning_events", metric("fabric_link_pause_storm_warnings_total")},
    {"tx_pause_storm_error_events", metric("fabric_link_pause_storm_errors_total")},
    {"rx_prio#_pause", metric("fabric_link_pfc_received_total")},
    {"tx_prio#_pause", metric("fabric_link_pfc_sent_total")},
    {"rx_prio#_pause_duration", metric("fabric_link_pfc_received_seconds_total"), kMicroseconds},
    {"tx_prio#_pause_duration", metric("fabric_link_pfc_sent_seconds_total"), kMicroseconds},

    // bnxt_en. Its rx_bytes is the port's, but most drivers' is the host's share. Its cos# are
    // queues, and its bytes_pri# only repeat the count of the queue that the priority is mapped to.
    {"rx_bytes", metric("fabric_link_receive_bytes_total"), 1, kOfBnxtPort},
    {"tx_bytes", metric("fabric_link_transmit_bytes_total"), 1, kOfBnxtPort},
    {"rx_good_frames", metric("fabric_link_receive_packets_total")},
    {"tx_good_frames", metric("fabric_link_transmit_packets_total")},
    {"rx_fcs_err_frames", metric("fabric_link_crc_errors_total")},
    {"rx_pcs_symbol_err", metric("fabric_link_symbol_errors_total")},  // as its standard one
    {"rx_stat_discard", metric("fabric_link_receive_discards_total")},
    {"tx_stat_discard", metric("fabric_link_transmit_discards_total")},
    {"rx_total_ring_discards", metric("fabric_link_queue_discards_total")},
    {"rx_pause_frames", metric("fabric_link_pause_received_total")},
    {"tx_pause_frames", metric("fabric_link_pause_sent_total")},
    {"rx_pfc_ena_frames_pri#", metric("fabric_link_pfc_received_total")},
    {"tx_pfc_ena_frames_pri#", metric("fabric_link_pfc_sent_total")},
    {"pfc_pri#_rx_duration_us", metric("fabric_link_pfc_received_seconds_total"), kMicroseconds},
    {"pfc_pri#_tx_duration_us", metric("fabric_link_pfc_sent_seconds_total"), kMicroseconds},

    // ice. The other drivers count a frame that ends a pause as a pause frame too.
    {"rx_bytes.nic", metric("fabric_link_receive_bytes_total")},
    {"tx_bytes.nic", metric("fabric_link_transmit_bytes_total")},
    {"rx_unicast.nic", metric("fabric_link_receive_packets_total")},
    {"rx_multicast.nic", metric("fabric_link_receive_packets_total")},
    {"rx_broadcast.nic", metric("fabric_link_receive_packets_total")},
    {"tx_unicast.nic", metric("fabric_link_transmit_packets_total")},
    {"tx_multicast.nic", metric("fabric_link_transmit_packets_total")},
    {"tx_broadcast.nic", metric("fabric_link_transmit_packets_total")},
    {"rx_crc_errors.nic", metric("fabric_link_crc_errors_total")},
    {"rx_dropped.nic", metric("fabric_link_receive_discards_total")},
    {"tx_dropped_link_down.nic", metric("fabric_link_transmit_discards_total")},
    {"link_xoff_rx.nic", metric("fabric_link_pause_received_total")},
    {"link_xon_rx.nic", metric("fabric_link_pause_received_total")},
    {"link_xoff_tx.nic", metric("fabric_link_pause_sent_total")},
    {"link_xon_tx.nic", metric("fabric_link_pause_sent_total")},
    {"rx_priority_#_xoff.nic", metric("fabric_link_pfc_received_total")},
    {"rx_priority_#_xon.nic", metric("fabric_link_pfc_received_total")},
    {"tx_priority_#_xoff.nic", metric("fabric_link_pfc_sent_total")},
    {"tx_priority_#_xon.nic", metric("fabric_link_pfc_sent_total")},

    // ionic. A stomped CRC marks damage that an earlier hop saw, so it is not this cable's.
    {"octets_rx_ok", metric("fabric_link_receive_bytes_total")},
    {"octets_tx_ok", metric("fabric_link_transmit_bytes_total")},
    {"frames_rx_ok", metric("fabric_link_receive_packets_total")},
    {"frames_tx_ok", metric("fabric_link_transmit_packets_total")},
    {"frames_rx_bad_fcs", metric("fabric_link_crc_errors_total")},
    {"frames_rx_dropped", metric("fabric_link_receive_discards_total")},
    {"hw_tx_dropped", metric("fabric_link_transmit_discards_total")},
    {"hw_rx_dropped", metric("fabric_link_queue_discards_total")},
    {"frames_rx_pause", metric("fabric_link_pause_received_total")},
    {"frames_tx_pause", metric("fabric_link_pause_sent_total")},
    {"rx_pause_1us_count", metric("fabric_link_pause_received_seconds_total"), kMicroseconds},
    {"frames_rx_pripause", metric("fabric_link_pfc_received_total")},
    {"frames_tx_pripause", metric("fabric_link_pfc_sent_total")},
    {"rx_pripause_#_1us_count", metric("fabric_link_pfc_received_seconds_total"), kMicroseconds},
    {"tx_pripause_#_1us_count", metric("fabric_link_pfc_sent_seconds_total"), kMicroseconds},
};

// The statistics that go down as well as up.
inline constexpr std::string_view kLevelNames[] = {
    "outbound_pci_stalled_rd",  // mlx5
    "outbound_pci_stalled_wr",
    "fdir_sb_status.nic",  // ice
};

}  // namespace fabricscope::link
