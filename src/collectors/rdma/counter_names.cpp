#include "collectors/rdma/counter_names.hpp"

#include <span>

#include "collectors/rdma/metrics.hpp"

namespace fabricscope::rdma {
namespace {

using enum Kind;

constexpr const Metric* kTransmitBytes = &metric("fabric_rdma_transmit_bytes_total");
constexpr const Metric* kReceiveBytes = &metric("fabric_rdma_receive_bytes_total");
constexpr const Metric* kTransmitPackets = &metric("fabric_rdma_transmit_packets_total");
constexpr const Metric* kReceivePackets = &metric("fabric_rdma_receive_packets_total");
constexpr const Metric* kTransmitUnicast = &metric("fabric_rdma_transmit_unicast_packets_total");
constexpr const Metric* kReceiveUnicast = &metric("fabric_rdma_receive_unicast_packets_total");
constexpr const Metric* kTransmitMulticast =
    &metric("fabric_rdma_transmit_multicast_packets_total");
constexpr const Metric* kReceiveMulticast = &metric("fabric_rdma_receive_multicast_packets_total");
constexpr const Metric* kLinkDowned = &metric("fabric_rdma_link_downed_total");
constexpr const Metric* kCnpSent = &metric("fabric_rdma_cnp_sent_total");
constexpr const Metric* kCnpHandled = &metric("fabric_rdma_cnp_handled_total");
constexpr const Metric* kCnpIgnored = &metric("fabric_rdma_cnp_ignored_total");
constexpr const Metric* kEcnMarked = &metric("fabric_rdma_ecn_marked_packets_total");
constexpr const Metric* kOutOfSequence = &metric("fabric_rdma_out_of_sequence_total");
constexpr const Metric* kSequenceNaks = &metric("fabric_rdma_sequence_naks_received_total");
constexpr const Metric* kAckTimeouts = &metric("fabric_rdma_ack_timeouts_total");
constexpr const Metric* kRetransmits = &metric("fabric_rdma_retransmits_total");
constexpr const Metric* kDuplicates = &metric("fabric_rdma_duplicate_requests_total");
constexpr const Metric* kRetriesExceeded = &metric("fabric_rdma_retries_exceeded_total");
constexpr const Metric* kRnrNaks = &metric("fabric_rdma_rnr_naks_received_total");
constexpr const Metric* kRnrExceeded = &metric("fabric_rdma_rnr_retries_exceeded_total");
constexpr const Metric* kOutOfBuffer = &metric("fabric_rdma_out_of_buffer_total");
constexpr const Metric* kIcrcErrors = &metric("fabric_rdma_icrc_errors_total");
constexpr const Metric* kRequesterCqe = &metric("fabric_rdma_requester_completion_errors_total");
constexpr const Metric* kResponderCqe = &metric("fabric_rdma_responder_completion_errors_total");
constexpr const Metric* kRequesterAccess = &metric("fabric_rdma_requester_access_errors_total");
constexpr const Metric* kResponderAccess = &metric("fabric_rdma_responder_access_errors_total");

// InfiniBand's PortCounters; the widths are those of the kernel's drivers/infiniband/core/sysfs.c.
// The first four have 32 bits only on a device without the extended counters.
constexpr CounterName kStandard[] = {
    {"port_xmit_data", kTransmitBytes, words, 32},
    {"port_rcv_data", kReceiveBytes, words, 32},
    {"port_xmit_packets", kTransmitPackets, plain, 32},
    {"port_rcv_packets", kReceivePackets, plain, 32},
    {"unicast_xmit_packets", kTransmitUnicast},
    {"unicast_rcv_packets", kReceiveUnicast},
    {"multicast_xmit_packets", kTransmitMulticast},
    {"multicast_rcv_packets", kReceiveMulticast},
    {"port_xmit_wait", &metric("fabric_rdma_transmit_wait_ticks_total"), plain, 32},
    {"symbol_error", &metric("fabric_rdma_symbol_errors_total"), plain, 16},
    {"port_rcv_errors", &metric("fabric_rdma_receive_errors_total"), plain, 16},
    {"port_rcv_remote_physical_errors", &metric("fabric_rdma_receive_remote_physical_errors_total"),
     plain, 16},
    {"port_rcv_switch_relay_errors", &metric("fabric_rdma_receive_switch_relay_errors_total"),
     plain, 16},
    {"port_rcv_discards", &metric("fabric_rdma_receive_discards_total")},
    {"port_xmit_discards", &metric("fabric_rdma_transmit_discards_total"), plain, 16},
    {"VL15_dropped", &metric("fabric_rdma_vl15_dropped_total"), plain, 16},
    {"link_error_recovery", &metric("fabric_rdma_link_error_recoveries_total"), plain, 8},
    {"link_downed", kLinkDowned, plain, 8},
    {"port_xmit_constraint_errors", &metric("fabric_rdma_transmit_constraint_errors_total"), plain,
     8},
    {"port_rcv_constraint_errors", &metric("fabric_rdma_receive_constraint_errors_total"), plain,
     8},
    {"local_link_integrity_errors", &metric("fabric_rdma_local_link_integrity_errors_total"), plain,
     4},
    {"excessive_buffer_overrun_errors", &metric("fabric_rdma_excessive_buffer_overruns_total"),
     plain, 4},
};

// Where old vendor drivers for mlx4 put the 64-bit twins.
constexpr CounterName kExtended[] = {
    {"port_xmit_data_64", kTransmitBytes, words},
    {"port_rcv_data_64", kReceiveBytes, words},
    {"port_xmit_packets_64", kTransmitPackets},
    {"port_rcv_packets_64", kReceivePackets},
    {"port_unicast_xmit_packets", kTransmitUnicast},
    {"port_unicast_rcv_packets", kReceiveUnicast},
    {"port_multicast_xmit_packets", kTransmitMulticast},
    {"port_multicast_rcv_packets", kReceiveMulticast},
};

// A near relative, such as EFA's rx_drops, is not listed: it stays the vendor's own.
constexpr CounterName kHardware[] = {
    {"lifespan", nullptr, milliseconds},

    // mlx5. Newer bnxt_re and Soft-RoCE share some of these names.
    {"np_cnp_sent", kCnpSent},
    {"rp_cnp_handled", kCnpHandled},
    {"rp_cnp_ignored", kCnpIgnored},
    {"np_ecn_marked_roce_packets", kEcnMarked},
    {"rx_icrc_encapsulated", kIcrcErrors},
    {"out_of_sequence", kOutOfSequence, wraps},
    {"packet_seq_err", kSequenceNaks, wraps},
    {"local_ack_timeout_err", kAckTimeouts, wraps},
    {"roce_adp_retrans", kRetransmits, wraps},
    {"duplicate_request", kDuplicates, wraps},
    {"req_transport_retries_exceeded", kRetriesExceeded, wraps},
    {"rnr_nak_retry_err", kRnrNaks, wraps},
    {"req_rnr_retries_exceeded", kRnrExceeded, wraps},
    {"out_of_buffer", kOutOfBuffer, wraps},
    {"req_cqe_error", kRequesterCqe, wraps},
    {"resp_cqe_error", kResponderCqe, wraps},
    {"req_remote_access_errors", kRequesterAccess, wraps},
    {"resp_remote_access_errors", kResponderAccess, wraps},
    {"rx_write_requests", nullptr, wraps},
    {"rx_read_requests", nullptr, wraps},
    {"rx_atomic_requests", nullptr, wraps},
    {"rx_dct_connect", nullptr, wraps},
    {"implied_nak_seq_err", nullptr, wraps},
    {"resp_local_length_error", nullptr, wraps},
    {"req_remote_invalid_request", nullptr, wraps},
    {"req_cqe_flush_error", nullptr, wraps},
    {"resp_cqe_flush_error", nullptr, wraps},
    {"roce_adp_retrans_to", nullptr, wraps},
    {"roce_slow_restart*", nullptr, wraps},
    {"vport_*", nullptr, wraps},

    // mlx4
    {"rq_num_oos", kOutOfSequence, wraps},
    {"sq_num_oos", kSequenceNaks, wraps},
    {"sq_num_to", kAckTimeouts, wraps},
    {"rq_num_dup", kDuplicates, wraps},
    {"sq_num_tree", kRetriesExceeded, wraps},
    {"sq_num_rnr", kRnrNaks, wraps},
    {"sq_num_rree", kRnrExceeded, wraps},
    {"sq_num_rae", kRequesterAccess, wraps},
    {"rq_num_rae", kResponderAccess, wraps},
    {"sq_num_*", nullptr, wraps},
    {"rq_num_*", nullptr, wraps},

    // bnxt_re. EFA has the first four too, and mana the first two.
    {"tx_bytes", kTransmitBytes},
    {"rx_bytes", kReceiveBytes},
    {"tx_pkts", kTransmitPackets},
    {"rx_pkts", kReceivePackets},
    {"tx_cnp_pkts", kCnpSent},
    {"np_cnp_pkts", kCnpSent},
    {"rx_cnp_pkts", kCnpHandled},
    {"rx_ecn_marked_pkts", kEcnMarked},
    {"oos_drop_count", kOutOfSequence},
    {"seq_err_naks_rcvd", kSequenceNaks},
    {"to_retransmits", kAckTimeouts},
    {"dup_req", kDuplicates},
    {"max_retry_exceeded", kRetriesExceeded},
    {"rnr_naks_rcvd", kRnrNaks},
    {"rx_out_of_buffer", kOutOfBuffer},
    {"remote_access_err", kRequesterAccess},
    {"active_*", nullptr, level},
    {"watermark_*", nullptr, level},
    {"db_fifo_register", nullptr, level},

    // EFA
    {"retrans_timeout_events", kAckTimeouts},
    {"retrans_pkts", kRetransmits},

    // irdma
    {"ip4OutOctets", kTransmitBytes, part},
    {"ip6OutOctets", kTransmitBytes, part},
    {"ip4InOctets", kReceiveBytes, part},
    {"ip6InOctets", kReceiveBytes, part},
    {"ip4OutPkts", kTransmitPackets, part},
    {"ip6OutPkts", kTransmitPackets, part},
    {"ip4InPkts", kReceivePackets, part},
    {"ip6InPkts", kReceivePackets, part},
    {"cnpSent", kCnpSent},
    {"cnpHandled", kCnpHandled},
    {"cnpIgnored", kCnpIgnored},
    {"RxECNMrkd", kEcnMarked},
    {"Rcvd Out of order packets", kOutOfSequence},
    {"Nak Sequence Error", kSequenceNaks},
    {"RTO", kAckTimeouts},
    {"tcpRetransSegs", kRetransmits},
    {"RetransSegs", kRetransmits},
    {"RNR received", kRnrNaks},
    {"CRC errors", kIcrcErrors},

    // ionic
    {"tx_rdma_ucast_bytes", kTransmitBytes, part},
    {"tx_rdma_mcast_bytes", kTransmitBytes, part},
    {"rx_rdma_ucast_bytes", kReceiveBytes, part},
    {"rx_rdma_mcast_bytes", kReceiveBytes, part},
    {"tx_rdma_ucast_pkts", kTransmitPackets, part},
    {"tx_rdma_mcast_pkts", kTransmitPackets, part},
    {"rx_rdma_ucast_pkts", kReceivePackets, part},
    {"rx_rdma_mcast_pkts", kReceivePackets, part},
    {"tx_rdma_cnp_pkts", kCnpSent},
    {"rx_rdma_cnp_pkts", kCnpHandled},
    {"rx_rdma_ecn_pkts", kEcnMarked},
    {"resp_rx_outouf_seq", kOutOfSequence},  // so the firmware spells it
    {"req_rx_pkt_seq_err", kSequenceNaks},
    {"tx_rdma_ack_timeout", kAckTimeouts},
    {"tx_rdma_retx_pkts", kRetransmits},
    {"resp_rx_dup_request", kDuplicates},
    {"req_tx_retry_excd_err", kRetriesExceeded},
    {"req_rx_rnr_retry_err", kRnrNaks},
    {"resp_rx_outof_buf", kOutOfBuffer},
    {"req_rx_cqe_err", kRequesterCqe},
    {"resp_rx_cqe_err", kResponderCqe},
    {"req_rx_rmt_acc_err", kRequesterAccess},
    {"resp_tx_rmt_acc_err", kResponderAccess},

    // Soft-RoCE
    {"sent_pkts", kTransmitPackets},
    {"rcvd_pkts", kReceivePackets},
    {"out_of_seq_request", kOutOfSequence},
    {"rcvd_seq_err", kSequenceNaks},
    {"completer_retry_err", kRetransmits},
    {"retry_exceeded_err", kRetriesExceeded},
    {"rcvd_rnr_err", kRnrNaks},
    {"retry_rnr_exceeded_err", kRnrExceeded},
    {"link_downed", kLinkDowned},

    // mana
    {"tx_packets", kTransmitPackets},
    {"rx_packets", kReceivePackets},
    {"sent_cnps", kCnpSent},
    {"received_cnps", kCnpHandled},
    {"received_ecns", kEcnMarked},
    {"responder_oos", kOutOfSequence},
    {"requester_oos_nak", kSequenceNaks},
    {"requester_timeout", kAckTimeouts},
    {"responder_dup_request", kDuplicates},
    {"requester_retries_exceeded", kRetriesExceeded},
    {"requester_rnr_nak", kRnrNaks},
    {"requester_rnr_nak_retries_exceeded", kRnrExceeded},
    {"nak_access_error", kRequesterAccess},
    {"responder_rem_access_error", kResponderAccess},
    {"current_rate", nullptr, level},
    {"num_qps_congested", nullptr, level},

    // erdma and hns
    {"tx_bytes_cnt", kTransmitBytes},
    {"rx_bytes_cnt", kReceiveBytes},
    {"tx_packets_cnt", kTransmitPackets},
    {"rx_packets_cnt", kReceivePackets},
    {"tx_pkt", kTransmitPackets},
    {"rx_pkt", kReceivePackets},
    {"tx_cnp_pkt", kCnpSent},
    {"rx_cnp_pkt", kCnpHandled},
};

constexpr CounterName kUnknown;

std::span<const CounterName> table_of(Folder folder) {
  switch (folder) {
    case Folder::counters: return kStandard;
    case Folder::counters_ext: return kExtended;
    case Folder::hw_counters: break;
  }
  return kHardware;
}

bool matches(std::string_view pattern, std::string_view file) {
  return pattern.ends_with('*') ? file.starts_with(pattern.substr(0, pattern.size() - 1))
                                : file == pattern;
}

}  // namespace

std::string_view name_of(Folder folder) {
  switch (folder) {
    case Folder::counters: return "counters";
    case Folder::counters_ext: return "counters_ext";
    case Folder::hw_counters: break;
  }
  return "hw_counters";
}

const CounterName& meaning_of(Folder folder, std::string_view file) {
  for (const CounterName& row : table_of(folder)) {
    if (matches(row.file, file)) return row;
  }
  return kUnknown;
}

}  // namespace fabricscope::rdma
