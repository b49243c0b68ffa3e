#include "collectors/link/routing.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "fabricscope/clock.hpp"

namespace fabricscope::link {
namespace {

using packet::Address;
using sys::netlink::Attributes;
using sys::netlink::load;
using sys::netlink::Payload;

// Of one table. A host that takes the Internet's routes has a million.
constexpr size_t kMaxEntries = 50'000;

constexpr Duration kClockTick = 10ms;  // USER_HZ
// A gateway that is there answers within a millisecond or so.
constexpr Duration kLongestAnswer = 500ms;
// Nothing retries a failed entry until there is traffic, and in a small table nothing removes it.
constexpr Duration kFailureStands = 5min;

bool is_ip(uint8_t family) {
  return family == AF_INET || family == AF_INET6;
}

Routing::Netdev* find(Routing& routing, uint32_t index) {
  const auto found = routing.netdevs.find(index);
  return found == routing.netdevs.end() ? nullptr : &found->second;
}

// IFA_ADDRESS is what the kernel makes the GID of, even where that is a peer's.
void take_address(Routing& routing, const ifaddrmsg& header, Attributes attributes) {
  const bool is_passing = header.ifa_family == AF_INET6 &&
                          (header.ifa_flags & (IFA_F_TEMPORARY | IFA_F_TENTATIVE)) != 0;
  Routing::Netdev* netdev = find(routing, header.ifa_index);
  if (netdev == nullptr || !is_ip(header.ifa_family) || is_passing) return;
  const Address address = Address::of(attributes.payload(IFA_ADDRESS));
  if (!address.is_link_local()) netdev->addresses.emplace_back(address, header.ifa_prefixlen);
}

void take_hop(Routing& routing, uint32_t index, Attributes attributes) {
  Routing::Netdev* netdev = find(routing, index);
  if (netdev == nullptr) return;
  ++netdev->routes;
  // RTA_VIA is a gateway of the other family, as BGP unnumbered gives.
  const Payload via = attributes.payload(RTA_VIA);
  const Address gateway = Address::of(via.size() > sizeof(rtvia) ? via.subspan(sizeof(rtvia))
                                                                 : attributes.payload(RTA_GATEWAY));
  if (gateway) netdev->gateways.emplace(gateway, "untried");
}

void take_route(Routing& routing, const rtmsg& header, Attributes attributes) {
  if (!is_ip(header.rtm_family) || header.rtm_type != RTN_UNICAST ||
      header.rtm_table == RT_TABLE_LOCAL || (header.rtm_flags & RTM_F_CLONED) != 0 ||
      Address::of(attributes.payload(RTA_DST)).is_link_local()) {
    return;
  }
  take_hop(routing, attributes.number<uint32_t>(RTA_OIF).value_or(0), attributes);
  Payload hops = attributes.payload(RTA_MULTIPATH);
  while (const auto hop = load<rtnexthop>(hops)) {
    if (hop->rtnh_len < sizeof *hop || hop->rtnh_len > hops.size()) break;
    take_hop(routing, static_cast<uint32_t>(hop->rtnh_ifindex),
             Attributes(hops.first(hop->rtnh_len).subspan(sizeof *hop)));
    hops = hops.subspan(hop->rtnh_len);
  }
}

// While traffic keeps asking for a gateway that is gone, its entry is incomplete far more often
// than failed.
std::string_view resolution_of(uint16_t state, Duration age) {
  if (state == NUD_FAILED) return age < kFailureStands ? "failed" : "untried";
  if (state == NUD_INCOMPLETE) return age > kLongestAnswer ? "failed" : "untried";
  return state == NUD_NONE ? "untried" : "resolved";
}

void take_neighbor(Routing& routing, const ndmsg& header, Attributes attributes) {
  Routing::Netdev* netdev = find(routing, static_cast<uint32_t>(header.ndm_ifindex));
  if (netdev == nullptr) return;
  const auto gateway = netdev->gateways.find(Address::of(attributes.payload(NDA_DST)));
  const auto times = load<nda_cacheinfo>(attributes.payload(NDA_CACHEINFO));
  if (gateway == netdev->gateways.end() || !times) return;
  gateway->second = resolution_of(header.ndm_state, times->ndm_updated * kClockTick);
}

template <class Header>
Result<void> read_table(uint16_t type, Routing& routing,
                        void (*take)(Routing&, const Header&, Attributes)) {
  return sys::Rtnetlink::dump(type, sizeof(Header), kMaxEntries, [&](Payload entry) {
    take(routing, *load<Header>(entry), Attributes(entry.subspan(sizeof(Header))));
  });
}

}  // namespace

Result<Routing> read_routing(std::span<const uint32_t> indexes) {
  Routing routing;
  for (const uint32_t index : indexes) routing.netdevs.try_emplace(index);
  TRY(read_table(RTM_GETADDR, routing, take_address).within("addresses"));
  Result<void> routes = read_table(RTM_GETROUTE, routing, take_route).within("routes");
  if (routes) routes = read_table(RTM_GETNEIGH, routing, take_neighbor).within("neighbours");
  if (!routes && routes.error().cause != Cause::limit) return routes.error();
  if (!routes) routing.excess = routes.error();
  return routing;
}

}  // namespace fabricscope::link
