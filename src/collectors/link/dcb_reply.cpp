#include <linux/dcbnl.h>

#include <algorithm>
#include <bitset>

#include "collectors/link/metrics.hpp"
#include "collectors/link/replies.hpp"

namespace fabricscope::link {
namespace {

using sys::netlink::Attribute;
using sys::netlink::load;

// Both are from Linux 6.2.
constexpr uint16_t kTrustTable = 11;   // DCB_ATTR_DCB_APP_TRUST_TABLE
constexpr uint8_t kPcpSelector = 255;  // DCB_APP_SEL_PCP

constexpr size_t kPriorities = IEEE_8021QAZ_MAX_TCS;
constexpr size_t kDscpValues = 64;
using DscpSet = std::bitset<kDscpValues>;

std::string name_selector(uint8_t selector) {
  switch (selector) {
    case IEEE_8021QAZ_APP_SEL_ETHERTYPE: return "ethertype";
    case IEEE_8021QAZ_APP_SEL_STREAM: return "stream";
    case IEEE_8021QAZ_APP_SEL_DGRAM: return "dgram";
    case IEEE_8021QAZ_APP_SEL_ANY: return "any";
    case IEEE_8021QAZ_APP_SEL_DSCP: return "dscp";
    case kPcpSelector: return "pcp";
    default: return std::to_string(selector);
  }
}

// As in 24-31,46.
std::string name_ranges(const DscpSet& set) {
  std::string text;
  for (size_t first = 0; first < set.size(); ++first) {
    if (!set[first]) continue;
    size_t last = first;
    while (last + 1 < set.size() && set[last + 1]) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (last > first) text += fmt::format("-{}", last);
    first = last;
  }
  return text;
}

// Where PFC is off, mlx5 counts link-wide pause frames under priority 0.
void decode_pfc(const ieee_pfc& pfc, Readings& readings) {
  for (size_t priority = 0; priority < kPriorities; ++priority) {
    const Reading::Labels labels = {std::to_string(priority)};
    const bool enabled = (pfc.pfc_en >> priority & 1) != 0;
    readings.add(metric("fabric_link_pfc_enabled"), enabled, labels);
    if (!enabled) continue;
    readings.add(metric("fabric_link_pfc_received_total"), pfc.indications[priority], labels);
    readings.add(metric("fabric_link_pfc_sent_total"), pfc.requests[priority], labels);
  }
}

std::array<DscpSet, kPriorities> decode_dscp_map(Attributes table) {
  std::array<DscpSet, kPriorities> map;
  for (const Attribute entry : table) {
    const auto app = load<dcb_app>(entry.payload);
    if (!app || app->selector != IEEE_8021QAZ_APP_SEL_DSCP) continue;
    if (app->priority < kPriorities && app->protocol < kDscpValues) {
      map.at(app->priority).set(app->protocol);
    }
  }
  return map;
}

// Few drivers report their trust. mlx5 trusts DSCP for just as long as any value is mapped.
Reading::Labels name_trust(Attributes ieee, bool maps_dscp) {
  if (!ieee.find(kTrustTable)) return {maps_dscp ? "dscp" : "pcp", "inferred"};
  std::string order;
  for (const Attribute entry : ieee.nest(kTrustTable)) {
    const auto selector = entry.number<uint8_t>();
    if (selector) order.append(order.empty() ? "" : ",").append(name_selector(*selector));
  }
  return {order.empty() ? "none" : order, "reported"};
}

}  // namespace

void decode_dcb(Attributes ieee, Readings& readings) {
  if (const auto pfc = load<ieee_pfc>(ieee.payload(DCB_ATTR_IEEE_PFC))) {
    decode_pfc(*pfc, readings);
  } else {
    readings.remark(failure(Cause::unsupported, "the driver does not report PFC"));
  }

  const auto map = decode_dscp_map(ieee.nest(DCB_ATTR_IEEE_APP_TABLE));
  for (size_t priority = 0; priority < kPriorities; ++priority) {
    if (map.at(priority).none()) continue;
    readings.add(metric("fabric_link_dscp_info"), 1,
                 {std::to_string(priority), name_ranges(map.at(priority))});
  }
  const bool maps_dscp = std::ranges::any_of(map, &DscpSet::any);
  readings.add(metric("fabric_link_trust_info"), 1, name_trust(ieee, maps_dscp));
}

}  // namespace fabricscope::link
