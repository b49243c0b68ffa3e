#include "cli/topology_text.hpp"

#include <algorithm>
#include <map>

#include "cli/table.hpp"
#include "diagnose/natural_order.hpp"
#include "formats/cabling/hostlist.hpp"

namespace fabricscope::cli {
namespace {

using namespace topology;

constexpr size_t kMaxListBytes = 60;
constexpr size_t kMostShownOfAKind = 10;

struct Members {
  const Placement* placement;
  std::vector<std::string> hosts;
  size_t absent = 0;
};

// In the map's order, which keeps a spine's leaves together.
std::vector<Members> members_of(const Map& map, const topology::Level& level) {
  std::vector<Members> domains;
  std::map<std::string_view, size_t> rows;
  for (size_t host = 0; host < map.seats.size(); ++host) {
    const auto& [placement, absent_since] = map.seats[host];
    if ((placement.*level.domain).empty()) continue;
    const auto [row, is_new] = rows.emplace(placement.*level.domain, domains.size());
    if (is_new) domains.push_back({&placement});
    domains[row->second].hosts.push_back(map.cabling.hosts[host]);
    if (absent_since != 0) ++domains[row->second].absent;
  }
  return domains;
}

std::string brief(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, diagnose::NaturalOrder());
  const std::string list = cabling::compress_hostlist(hosts);
  return list.size() <= kMaxListBytes ? list : fmt::format("{:.{}}...", list, kMaxListBytes - 3);
}

std::string domain_tables(const Map& map, bool colour) {
  Table leaves({"CORE", "SPINE", "LEAF", ">HOSTS", ">ABSENT", "NAMES"});
  for (const auto& [at, hosts, absent] : members_of(map, kLeaf)) {
    leaves.add({at->core,
                at->spine,
                at->leaf,
                std::to_string(hosts.size()),
                {absent == 0 ? "" : std::to_string(absent), Tone::warning},
                brief(hosts)});
  }
  std::string text;
  const auto add = [&](const Table& table) {
    if (const std::string rows = table.render(colour); !rows.empty()) text += "\n" + rows;
  };
  add(leaves);
  for (const auto& [level, heading] :
       {std::pair(kStorageLeaf, "STORAGE LEAF"), std::pair(kNvlinkDomain, "NVLINK DOMAIN")}) {
    Table table({heading, ">HOSTS", "NAMES"});
    for (const auto& [at, hosts, absent] : members_of(map, level)) {
      table.add({at->*level.domain, std::to_string(hosts.size()), brief(hosts)});
    }
    add(table);
  }
  return text;
}

std::string oddity_table(const Map& map, bool colour) {
  if (map.cabling.oddities.empty()) return "";
  Table table({"ODDITY", "NODE", "PORT", "SWITCH", "SWITCH PORT", "DETAIL"});
  std::map<std::string_view, size_t> counts;
  size_t hidden = 0;
  for (const auto& [kind, node, port, peer, peer_port, detail] : map.cabling.oddities) {
    if (++counts[kind] > kMostShownOfAKind) {
      ++hidden;
    } else {
      table.add({{kind, Tone::warning}, node, port, peer, peer_port, detail});
    }
  }
  return "\n" + table.render(colour) +
         (hidden == 0 ? "" : fmt::format("and {} more, which the JSON lists\n", hidden));
}

}  // namespace

std::string topology_text(const Map& map, bool colour) {
  const auto& [hosts, switches, host_links, switch_links, oddities] = map.cabling;
  return fmt::format("{}, {}, {}\n{}{}", count_of(hosts.size(), "host"),
                     count_of(switches.size(), "switch", "es"),
                     count_of(host_links.size() + switch_links.size(), "link"),
                     domain_tables(map, colour), oddity_table(map, colour));
}

}  // namespace fabricscope::cli
