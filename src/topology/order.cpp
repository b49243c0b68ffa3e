#include "topology/order.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "topology/vote.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Link;

// The old index of each new place. Equal items stay as they were.
Indices order_of(size_t count, auto compare) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) {
    const int sign = compare(a, b);
    return sign != 0 ? sign < 0 : a < b;
  });
  return order;
}

// Returns the new place of each old index.
template <class T>
Indices rearrange(std::vector<T>& items, const Indices& order) {
  std::vector<T> moved;
  moved.reserve(items.size());
  Indices places(items.size());
  for (const uint32_t old : order) {
    places[old] = static_cast<uint32_t>(moved.size());
    moved.push_back(std::move(items[old]));
  }
  items = std::move(moved);
  return places;
}

// By switch first, without touching the links, so that the rest works on a few at a time.
void sort_links(std::vector<Link>& links, size_t switch_count) {
  std::vector<Indices> by_switch(switch_count);
  for (uint32_t index = 0; index < links.size(); ++index) {
    by_switch[links[index].at].push_back(index);
  }
  std::vector<Link> sorted;
  sorted.reserve(links.size());
  for (Indices& indices : by_switch) {
    std::ranges::sort(indices, [&](uint32_t first, uint32_t second) {
      const Link& a = links[first];
      const Link& b = links[second];
      if (a.network != b.network) return a.network < b.network;
      if (const int sign = compare_names(a.port, b.port)) return sign < 0;
      return a.peer != b.peer ? a.peer < b.peer : compare_names(a.peer_port, b.peer_port) < 0;
    });
    for (const uint32_t index : indices) {
      if (sorted.empty() || sorted.back() != links[index]) {
        sorted.push_back(std::move(links[index]));
      }
    }
  }
  links = std::move(sorted);
}

}  // namespace

void put_in_order(cabling::Cabling& cabling) {
  auto& hosts = cabling.hosts;
  auto& switches = cabling.switches;
  const Indices host_at = rearrange(hosts, order_of(hosts.size(), [&](uint32_t a, uint32_t b) {
                                      return compare_names(hosts[a], hosts[b]);
                                    }));
  const Indices switch_at =
      rearrange(switches, order_of(switches.size(), [&](uint32_t a, uint32_t b) {
                  const int sign = compare_names(switches[a].name, switches[b].name);
                  return sign != 0 ? sign : switches[a].id.compare(switches[b].id);
                }));
  for (Link& link : cabling.host_links) {
    link.at = switch_at[link.at];
    link.peer = host_at[link.peer];
  }
  for (Link& link : cabling.switch_links) {
    link.at = switch_at[link.at];
    link.peer = switch_at[link.peer];
    if (std::tie(link.at, link.port) <= std::tie(link.peer, link.peer_port)) continue;
    std::swap(link.at, link.peer);
    std::swap(link.port, link.peer_port);
  }
  sort_links(cabling.host_links, switches.size());
  sort_links(cabling.switch_links, switches.size());
}

void group_hosts(Map& map) {
  const Indices order = order_of(map.seats.size(), [&](uint32_t a, uint32_t b) {
    for (const Level& level : {kCore, kSpine, kLeaf, kNvlinkDomain, kStorageLeaf}) {
      const std::string& first = map.seats[a].placement.*level.domain;
      const std::string& second = map.seats[b].placement.*level.domain;
      if (first != second) return compare_names(first, second);
    }
    return 0;
  });
  rearrange(map.seats, order);
  const Indices host_at = rearrange(map.cabling.hosts, order);
  for (Link& link : map.cabling.host_links) link.peer = host_at[link.peer];
}

}  // namespace fabricscope::topology
