// Before <linux/if.h>, with which it clashes otherwise.
#include <net/if.h>
//
#include <linux/ethtool_netlink.h>
#include <linux/if.h>
#include <linux/if_link.h>

#include <algorithm>

#include "collectors/link/metrics.hpp"
#include "collectors/link/replies.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::link {
namespace {

using sys::netlink::Attribute;
using sys::netlink::load;
using sys::netlink::Payload;

constexpr uint16_t kLinkDownCount = 7;  // ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT, from Linux 6.2
constexpr uint32_t kMaxLinkModes = 1024;

// In the order of enum ethtool_link_ext_state, each with its substates, which count from 1.
struct DownReason {
  std::string_view name;
  std::array<std::string_view, 6> details;
};

constexpr DownReason kDownReasons[] = {
    {"autoneg",
     {"no_partner_detected", "ack_not_received", "next_page_exchange_failed",
      "no_partner_detected_in_force_mode", "fec_mismatch_during_override", "no_common_mode"}},
    {"link_training_failure",
     {"frame_lock_not_acquired", "link_inhibit_timeout", "partner_receiver_not_ready",
      "remote_fault"}},
    {"logical_mismatch",
     {"no_block_lock", "no_alignment_marker_lock", "no_align_status", "baser_fec_not_locked",
      "rs_fec_not_locked"}},
    {"bad_signal_integrity",
     {"large_number_of_physical_errors", "unsupported_rate", "serdes_reference_clock_lost",
      "serdes_loss_of_signal"}},
    {"no_cable"},
    {"cable_issue", {"unsupported_cable", "cable_test_failure"}},
    {"eeprom_issue"},
    {"calibration_failure"},
    {"power_budget_exceeded"},
    {"overheat"},
    {"module", {"cmis_not_ready"}},
};

struct FecMode {
  uint32_t bit;
  std::string_view name;
};

constexpr FecMode kFecModes[] = {
    {ETHTOOL_LINK_MODE_FEC_NONE_BIT, "off"},
    {ETHTOOL_LINK_MODE_FEC_BASER_BIT, "baser"},
    {ETHTOOL_LINK_MODE_FEC_RS_BIT, "rs"},
    {ETHTOOL_LINK_MODE_FEC_LLRS_BIT, "llrs"},
};

struct FecCounter {
  uint16_t attribute;
  const Metric& total;
  const Metric& per_lane;
};

constexpr FecCounter kFecCounters[] = {
    {ETHTOOL_A_FEC_STAT_CORRECTED, metric("fabric_link_fec_corrected_blocks_total"),
     metric("fabric_link_lane_fec_corrected_blocks_total")},
    {ETHTOOL_A_FEC_STAT_UNCORR, metric("fabric_link_fec_uncorrectable_blocks_total"),
     metric("fabric_link_lane_fec_uncorrectable_blocks_total")},
    {ETHTOOL_A_FEC_STAT_CORR_BITS, metric("fabric_link_fec_bit_errors_total"),
     metric("fabric_link_lane_fec_bit_errors_total")},
};

struct StandardCounter {
  uint32_t group;
  uint16_t attribute;
  const Metric& metric;
};

constexpr StandardCounter kStandardCounters[] = {
    {ETHTOOL_STATS_ETH_PHY, ETHTOOL_A_STATS_ETH_PHY_5_SYM_ERR,
     metric("fabric_link_symbol_errors_total")},
    {ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR,
     metric("fabric_link_crc_errors_total")},
    {ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_14_RX_BYTES,
     metric("fabric_link_receive_bytes_total")},
    {ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_8_TX_BYTES,
     metric("fabric_link_transmit_bytes_total")},
    {ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_5_RX_PKT,
     metric("fabric_link_receive_packets_total")},
    {ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_2_TX_PKT,
     metric("fabric_link_transmit_packets_total")},
};

// A compact bitset is an array of 32-bit words.
bool has_bit(Payload words, size_t bit) {
  const size_t offset = std::min(bit / 32 * sizeof(uint32_t), words.size());
  return (load<uint32_t>(words.subspan(offset)).value_or(0) >> bit % 32 & 1) != 0;
}

// What a later kernel adds to the table goes by its number.
Reading::Labels name_down_reason(size_t state, size_t substate) {
  const DownReason known = state < std::size(kDownReasons) ? kDownReasons[state] : DownReason{};
  const auto or_number = [](std::string_view name, size_t number) {
    return name.empty() ? std::to_string(number) : std::string(name);
  };
  if (substate == 0) return {or_number(known.name, state)};
  const auto detail = substate <= known.details.size() ? known.details.at(substate - 1) : "";
  return {or_number(known.name, state), or_number(detail, substate)};
}

Reading::Labels name_fec_modes(Attributes reply) {
  const Payload allowed = reply.nest(ETHTOOL_A_FEC_MODES).payload(ETHTOOL_A_BITSET_VALUE);
  std::string active;
  std::string configured = reply.number<uint8_t>(ETHTOOL_A_FEC_AUTO) == 1 ? "auto" : "";
  for (const auto& [bit, name] : kFecModes) {
    if (reply.number<uint32_t>(ETHTOOL_A_FEC_ACTIVE) == bit) active = name;
    if (has_bit(allowed, bit)) configured.append(configured.empty() ? "" : ",").append(name);
  }
  return {active, configured};
}

}  // namespace

// A name starts with its speed, as in 400000baseDR4/Full. 10000baseR_FEC is an ability, not a mode.
ModeSpeeds decode_mode_names(Attributes reply) {
  const Attributes set =
      reply.nest(ETHTOOL_A_STRSET_STRINGSETS).nest(ETHTOOL_A_STRINGSETS_STRINGSET);
  ModeSpeeds speeds;
  for (const Attribute entry : set.nest(ETHTOOL_A_STRINGSET_STRINGS)) {
    const Attributes string(entry.payload);
    const uint32_t bit = string.number<uint32_t>(ETHTOOL_A_STRING_INDEX).value_or(kMaxLinkModes);
    const std::string_view name = string.text(ETHTOOL_A_STRING_VALUE);
    if (bit >= kMaxLinkModes || name.find('/') == std::string_view::npos) continue;
    speeds.resize(std::max<size_t>(speeds.size(), bit + 1));
    speeds[bit] = parse_count(name.substr(0, name.find("base"))).value_or(0);
  }
  return speeds;
}

void decode_state(const sys::Rtnetlink::Link& link, Readings& readings) {
  readings.add(metric("fabric_link_enabled"), (link.flags & IFF_UP) != 0);
  readings.add(metric("fabric_link_up"), (link.flags & IFF_LOWER_UP) != 0);
  readings.add(metric("fabric_link_mtu_bytes"), link.attributes.number<uint32_t>(IFLA_MTU));
  readings.add(metric("fabric_link_carrier_changes_total"),
               link.attributes.number<uint32_t>(IFLA_CARRIER_CHANGES));
}

void decode_modes(Attributes reply, const ModeSpeeds& speeds, Readings& readings) {
  const int32_t speed = reply.number<int32_t>(ETHTOOL_A_LINKMODES_SPEED).value_or(SPEED_UNKNOWN);
  if (speed > 0) {
    readings.add(metric("fabric_link_speed_bytes_per_second"), speed * kBytesPerMegabit);
  }
  readings.add(metric("fabric_link_lanes"), reply.number<uint32_t>(ETHTOOL_A_LINKMODES_LANES));

  // The bitset's value is what the port advertises, and its mask what it supports.
  const Payload supported = reply.nest(ETHTOOL_A_LINKMODES_OURS).payload(ETHTOOL_A_BITSET_MASK);
  uint64_t best = 0;
  for (size_t bit = 0; bit < speeds.size(); ++bit) {
    if (has_bit(supported, bit)) best = std::max(best, speeds[bit]);
  }
  if (best > 0) {
    readings.add(metric("fabric_link_max_speed_bytes_per_second"),
                 static_cast<double>(best) * kBytesPerMegabit);
  }
}

void decode_down_reason(Attributes reply, Readings& readings) {
  readings.add(metric("fabric_link_down_events_total"), reply.number<uint32_t>(kLinkDownCount));
  const auto state = reply.number<uint8_t>(ETHTOOL_A_LINKSTATE_EXT_STATE);
  if (!state || reply.number<uint8_t>(ETHTOOL_A_LINKSTATE_LINK) == 1) return;
  const uint8_t substate = reply.number<uint8_t>(ETHTOOL_A_LINKSTATE_EXT_SUBSTATE).value_or(0);
  readings.add(metric("fabric_link_down_reason_info"), 1, name_down_reason(*state, substate));
}

// Each counter is an array: the total and then the lanes, as far as the driver counts them.
void decode_fec(Attributes reply, Readings& readings) {
  readings.add(metric("fabric_link_fec_info"), 1, name_fec_modes(reply));
  for (const auto& [attribute, total, per_lane] : kFecCounters) {
    const Payload counts = reply.nest(ETHTOOL_A_FEC_STATS).payload(attribute);
    readings.add(total, load<uint64_t>(counts));
    for (size_t lane = 1; lane < counts.size() / sizeof(uint64_t); ++lane) {
      readings.add(per_lane, load<uint64_t>(counts.subspan(lane * sizeof(uint64_t))),
                   {std::to_string(lane)});
    }
  }
}

void decode_pause(Attributes reply, Readings& readings) {
  const Metric& enabled = metric("fabric_link_pause_enabled");
  readings.add(enabled, reply.number<uint8_t>(ETHTOOL_A_PAUSE_RX), {"receive"});
  readings.add(enabled, reply.number<uint8_t>(ETHTOOL_A_PAUSE_TX), {"transmit"});
  const Attributes frames = reply.nest(ETHTOOL_A_PAUSE_STATS);
  readings.add(metric("fabric_link_pause_received_total"),
               frames.number<uint64_t>(ETHTOOL_A_PAUSE_STAT_RX_FRAMES));
  readings.add(metric("fabric_link_pause_sent_total"),
               frames.number<uint64_t>(ETHTOOL_A_PAUSE_STAT_TX_FRAMES));
}

// A group has a nest for each counter, in which the one attribute's type says which it is.
void decode_standard_statistics(Attributes reply, Readings& readings) {
  for (const Attribute outer : reply) {
    if (outer.type != ETHTOOL_A_STATS_GRP) continue;
    const Attributes group(outer.payload);
    const auto id = group.number<uint32_t>(ETHTOOL_A_STATS_GRP_ID);
    for (const Attribute inner : group) {
      if (inner.type != ETHTOOL_A_STATS_GRP_STAT) continue;
      for (const StandardCounter& counter : kStandardCounters) {
        if (counter.group != id) continue;
        readings.add(counter.metric, Attributes(inner.payload).number<uint64_t>(counter.attribute));
      }
    }
  }
}

}  // namespace fabricscope::link
