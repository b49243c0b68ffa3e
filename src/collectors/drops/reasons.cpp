#include "collectors/drops/reasons.hpp"

#include <algorithm>
#include <span>

#include "fabricscope/text.hpp"
#include "formats/drop_reasons.hpp"

namespace fabricscope::drops {
namespace {

struct Synonym {
  std::string_view kernel;
  std::string_view sflow;
};

// sFlow took many names from Linux. These tables hold those that differ.

// include/net/dropreason-core.h
constexpr Synonym kKernelReasons[] = {
    {"qdisc_drop", "no_buffer_space"},
    {"qdisc_overlimit", "no_buffer_space"},
    {"fq_band_limit", "no_buffer_space"},
    {"fq_flow_limit", "no_buffer_space"},
    {"full_ring", "no_buffer_space"},
    {"nomem", "no_buffer_space"},
    {"proto_mem", "no_buffer_space"},
    {"socket_backlog", "no_buffer_space"},
    {"socket_rcvbuff", "no_buffer_space"},
    {"qdisc_congested", "red"},
    {"cake_flood", "red"},
    {"fq_horizon_limit", "traffic_shaping"},
    {"netfilter_drop", "acl"},
    {"security_hook", "acl"},
    {"no_socket", "port_unreachable"},
    {"ip_noproto", "protocol_unreachable"},
    {"ip_innoroutes", "net_unreachable"},
    {"ip_outnoroutes", "net_unreachable"},
    {"ip_inaddrerrors", "host_unreachable"},
    {"neigh_createfail", "unresolved_neigh"},
    {"neigh_dead", "unresolved_neigh"},
    {"neigh_failed", "unresolved_neigh"},
    {"neigh_queuefull", "unresolved_neigh"},
    {"otherhost", "dmac_filter"},
    {"ip_csum", "ip_header_corrupted"},
    {"ip_inhdr", "ip_header_corrupted"},
    {"ip_rpfilter", "uc_reverse_path_forwarding"},
    {"unicast_in_l2_multicast", "uc_dip_over_mc_dmac"},
    {"icmp_csum", "icmp_parsing"},
    {"tcp_csum", "tcp_parsing"},
    {"udp_csum", "udp_parsing"},
    {"hdr_trunc", "pkt_too_small"},
    {"vxlan_invalid_hdr", "vxlan_parsing"},
    {"vxlan_vni_not_found", "decap_error"},
};

// include/net/devlink.h
constexpr Synonym kTraps[] = {
    {"tail_drop", "no_buffer_space"},
    {"early_drop", "red"},
    {"ingress_flow_action_drop", "acl"},
    {"egress_flow_action_drop", "acl"},
    {"source_mac_is_multicast", "src_mac_is_multicast"},
    {"ttl_value_is_too_small", "ttl_exceeded"},
    {"mtu_value_is_too_small", "pkt_too_big"},
    {"reject_route", "dst_net_prohibited"},
    {"ipv4_lpm_miss", "dst_net_unknown"},
    {"ipv6_lpm_miss", "dst_net_unknown"},
};

// For a driver's own traps.
constexpr Synonym kTrapGroups[] = {
    {"l2_drops", "unknown_l2"},
    {"l3_drops", "unknown_l3"},
    {"l3_exceptions", "unknown_l3_exception"},
    {"buffer_drops", "unknown_buffer"},
    {"tunnel_drops", "unknown_tunnel"},
    {"parser_error_drops", "unknown_parsing"},
    {"acl_drops", "acl"},
};

std::optional<uint32_t> translate(std::span<const Synonym> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Synonym::kernel);
  return drop_reason_code(found == table.end() ? name : found->sflow);
}

}  // namespace

uint32_t reason_of(const sys::DropAlert& alert) {
  if (!alert.is_hardware) {
    return translate(kKernelReasons, lower_case(alert.reason)).value_or(kUnknownDropReason);
  }
  if (const auto code = translate(kTraps, alert.trap)) return *code;
  return translate(kTrapGroups, alert.trap_group).value_or(kUnknownDropReason);
}

// Soft-RoCE frees every packet so, and a capture does it to the copies that it has no room for.
bool is_no_loss(const sys::DropAlert& alert) {
  return alert.function.starts_with("rxe_") || alert.function.starts_with("packet_rcv") ||
         alert.function.starts_with("tpacket_rcv");
}

}  // namespace fabricscope::drops
