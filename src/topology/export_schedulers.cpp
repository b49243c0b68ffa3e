// The tree of domains, as topology.conf(5), Kueue's topology_types.go and Volcano's
// hypernode_types.go define it.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "clients/kubernetes_node.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/json_text.hpp"
#include "topology/export.hpp"
#include "topology/islands.hpp"
#include "topology/order.hpp"

namespace fabricscope::topology {
namespace {

using Names = std::vector<std::string>;

struct Branch {
  std::string name;
  Names members;
};

// Leaves, spines, cores, and the roots that join cores.
using Tiers = std::array<std::vector<Branch>, 4>;

void add_member(std::vector<Branch>& tier, const std::string& name, const std::string& member) {
  if (tier.empty() || tier.back().name != name) tier.push_back({name});
  Names& members = tier.back().members;
  if (members.empty() || members.back() != member) members.push_back(member);
}

// A job spans only what has a switch in common. So cores that cables join get a root, and separate
// fabrics do not.
std::vector<Branch> roots_of(const Map& map, const std::vector<Branch>& cores) {
  std::map<std::string_view, uint32_t> numbers;
  for (const Branch& core : cores) numbers.emplace(core.name, numbers.size());
  const auto first_switch = static_cast<uint32_t>(numbers.size());
  Islands islands(first_switch + map.cabling.switches.size());
  for (const cabling::Link& link : map.cabling.switch_links) {
    islands.join(first_switch + link.at, first_switch + link.peer);
  }
  std::map<std::string_view, uint32_t> core_of_leaf;
  for (const auto& [placement, absent_since] : map.seats) {
    const auto core = numbers.find(placement.core);
    if (core != numbers.end()) core_of_leaf.emplace(placement.leaf, core->second);
  }
  for (const Domain& domain : map.domains) {
    const auto core = core_of_leaf.find(domain.name);
    if (core == core_of_leaf.end()) continue;
    for (const uint32_t at : domain.switches) islands.join(core->second, first_switch + at);
  }

  std::map<uint32_t, Names> joined;
  for (const Branch& core : cores) joined[islands.of(numbers[core.name])].push_back(core.name);
  std::vector<Branch> roots;
  for (auto& [first, members] : joined) {
    if (members.size() > 1) {
      roots.push_back({fmt::format("fabric-{}", roots.size() + 1), std::move(members)});
    }
  }
  return roots;
}

// `spell` gives a host's name in the format, or nothing.
Tiers tiers_of(const Map& map, Export& result, std::string (*spell)(const std::string&)) {
  std::vector<std::pair<const Placement*, std::string>> seats;
  for (size_t host = 0; host < map.seats.size(); ++host) {
    if (map.seats[host].placement.leaf.empty()) continue;
    std::string name = spell(map.cabling.hosts[host]);
    if (name.empty()) result.left_out.push_back(map.cabling.hosts[host]);
    if (!name.empty()) seats.emplace_back(&map.seats[host].placement, std::move(name));
  }
  std::ranges::sort(seats, [](const auto& a, const auto& b) {
    for (const Level& level : {kCore, kSpine, kLeaf}) {
      if (const int sign = compare_names(a.first->*level.domain, b.first->*level.domain)) {
        return sign < 0;
      }
    }
    return compare_names(a.second, b.second) < 0;
  });
  Tiers tiers;
  for (const auto& [at, host] : seats) {
    add_member(tiers[0], at->leaf, host);
    add_member(tiers[1], at->spine, at->leaf);
    add_member(tiers[2], at->core, at->spine);
  }
  tiers[3] = roots_of(map, tiers[2]);
  return tiers;
}

std::string for_slurm(const std::string& host) {
  const auto is_plain = [](uint8_t c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return std::ranges::all_of(host, is_plain) ? host : "";
}

std::string for_kubernetes(const std::string& host) {
  return kubernetes::is_subdomain(lower_case(host)) ? lower_case(host) : "";
}

size_t size_of(const Branch& branch) {
  return branch.members.size();
}

std::string blocks_text(const std::vector<Branch>& blocks, const std::vector<uint64_t>& sizes) {
  std::string text = "# For TopologyPlugin=topology/block\n";
  if (blocks.empty()) return text;
  for (const auto& [name, hosts] : blocks) {
    text += fmt::format("BlockName={} Nodes={}\n", name, cabling::compress_hostlist(hosts));
  }
  return text + fmt::format("BlockSizes={}\n", fmt::join(sizes, ","));
}

// Slurm joins 2, 4, 8... blocks in the file's order. That is a spine or a core only where they all
// have that many.
std::vector<uint64_t> block_sizes_of(const Tiers& tiers) {
  std::vector<uint64_t> sizes{size_of(std::ranges::min(tiers[0], {}, size_of))};
  for (const std::vector<Branch>& tier : {tiers[1], tiers[2]}) {
    const auto [least, most] = std::ranges::minmax(tier, {}, size_of);
    if (tier.size() == 1 || size_of(least) != size_of(most) ||
        !std::has_single_bit(size_of(most))) {
      break;
    }
    if (size_of(most) > 1) sizes.push_back(sizes.back() * size_of(most));
  }
  return sizes;
}

}  // namespace

Export to_slurm_tree(const Map& map) {
  Export result{"# For TopologyPlugin=topology/tree\n"};
  const Tiers tiers = tiers_of(map, result, for_slurm);
  for (const auto& [name, hosts] : tiers[0]) {
    result.text += fmt::format("SwitchName={} Nodes={}\n", name, cabling::compress_hostlist(hosts));
  }
  for (const auto& tier : std::span(tiers).subspan(1)) {
    for (const auto& [name, below] : tier) {
      result.text += fmt::format("SwitchName={} Switches={}\n", name, fmt::join(below, ","));
    }
  }
  return result;
}

Export to_slurm_blocks(const Map& map, std::vector<uint64_t> sizes) {
  Export result;
  const Tiers tiers = tiers_of(map, result, for_slurm);
  if (sizes.empty() && !tiers[0].empty()) sizes = block_sizes_of(tiers);
  result.text = blocks_text(tiers[0], sizes);
  return result;
}

Export to_slurm_nvlink_blocks(const Map& map, std::vector<uint64_t> sizes) {
  Export result;
  std::vector<Branch> blocks;  // in the map's order, so that neighbours on the fabric are next
  for (size_t host = 0; host < map.seats.size(); ++host) {
    const std::string& domain = map.seats[host].placement.nvlink_domain;
    const std::string& name = map.cabling.hosts[host];
    if (domain.empty()) continue;
    if (for_slurm(name).empty()) {
      result.left_out.push_back(name);
      continue;
    }
    const auto block = std::ranges::find(blocks, domain, &Branch::name);
    (block != blocks.end() ? *block : blocks.emplace_back(Branch{domain})).members.push_back(name);
  }
  if (sizes.empty() && !blocks.empty()) sizes = {size_of(std::ranges::min(blocks, {}, size_of))};
  result.text = blocks_text(blocks, sizes);
  return result;
}

Export to_volcano(const Map& map) {
  Export result;
  for (size_t tier = 1; const auto& branches : tiers_of(map, result, for_kubernetes)) {
    for (const auto& [name, members] : branches) {
      result.text += fmt::format(
          "---\napiVersion: topology.volcano.sh/v1alpha1\nkind: HyperNode\nmetadata:\n  name: {}\n"
          "  labels:\n    app.kubernetes.io/managed-by: fabricscope\nspec:\n  tier: {}\n  "
          "members:\n",
          json_text::quote(slug(name)), tier);
      for (const std::string& member : members) {
        result.text += fmt::format("    - {{type: {}, selector: {{exactMatch: {{name: {}}}}}}}\n",
                                   tier == 1 ? "Node" : "HyperNode",
                                   json_text::quote(tier == 1 ? member : slug(member)));
      }
    }
    ++tier;
  }
  return result;
}

std::string to_kueue(const std::vector<std::string>& labels) {
  std::string text =
      "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Topology\nmetadata:\n  name: fabricscope\nspec:\n "
      " levels:\n";
  for (const std::string& label : labels) {
    text += fmt::format("    - nodeLabel: {}\n", json_text::quote(label));
  }
  return text + "    - nodeLabel: \"kubernetes.io/hostname\"\n";
}

}  // namespace fabricscope::topology
