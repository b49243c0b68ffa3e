#include "topology/domains.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "topology/islands.hpp"
#include "topology/oddities.hpp"
#include "topology/order.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Link;
using cabling::Network;

// A host or a domain, as the level above sees it.
struct Unit {
  std::string name;
  Indices hosts;
  Indices switches;
  Indices namesakes;  // its switches, or if none is known, those below it
};

using Units = std::vector<Unit>;

void append(Indices& all, const Indices& more) {
  all.insert(all.end(), more.begin(), more.end());
}

uint32_t commonest_earlier(const Unit& unit, const EarlierLevel& earlier) {
  std::map<uint32_t, size_t> counts;
  for (const uint32_t host : unit.hosts) ++counts[earlier.domain_of[host]];
  counts.erase(kNone);
  const auto best =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return best == counts.end() ? kNone : best->first;
}

// Builds the tree upwards. Each level groups the units of the one below, so it is strict.
class Resolver {
 public:
  Resolver(Map& map, Heritage& heritage)
      : map_(map), heritage_(heritage), is_below_(map.cabling.switches.size()) {}

  Units group_hosts(const Level& level, Network network) {
    Units hosts(map_.seats.size());
    for (uint32_t host = 0; host < hosts.size(); ++host) hosts[host].hosts = {host};
    std::vector<Cable> cables;
    for (const Link& link : map_.cabling.host_links) {
      if (link.network != network) continue;
      cables.push_back(
          {link.peer, link.at, &map_.cabling.hosts[link.peer], &link.peer_port, &link.port});
    }
    Tier tier = elect(level, hosts, cables);
    report_host_cables(map_.cabling, cables, tier.election, names_of(tier.domains));
    return publish(level, hosts, std::move(tier));
  }

  Units group_domains(const Level& level, const Units& below) {
    Indices unit_of(is_below_.size(), kNone);
    for (uint32_t unit = 0; unit < below.size(); ++unit) {
      for (const uint32_t at : below[unit].switches) unit_of[at] = unit;
    }
    std::vector<Cable> cables = uplinks(unit_of);
    if (level.name == kCore.name) drop_dead_ends(cables, below.size());
    Tier tier = elect(level, below, cables);
    report_uplinks(map_.cabling, cables, tier.election, names_of(tier.domains));
    follow_peers(tier, below, unit_of);
    place_the_rest(tier, below);
    return publish(level, below, std::move(tier));
  }

  bool is_unanimous() const { return is_unanimous_; }

 private:
  struct Tier {
    Election election;
    Units domains;      // the election's groups, and then those that have no known switch
    Indices parent_of;  // each unit's domain

    uint32_t add(std::string name) {
      domains.push_back({std::move(name)});
      return static_cast<uint32_t>(domains.size() - 1);
    }
  };

  // The units that have cables vote. The others stay where they were.
  Tier elect(const Level& level, const Units& units, const std::vector<Cable>& cables) {
    const EarlierLevel earlier = heritage_.level(level);
    std::vector<Voter> voters(units.size());
    for (const Cable& cable : cables) voters[cable.voter].cables.push_back(cable.to);
    for (size_t unit = 0; unit < units.size(); ++unit) {
      std::ranges::sort(voters[unit].cables);
      voters[unit].earlier = commonest_earlier(units[unit], earlier);
    }
    Tier tier{hold_vote(voters, earlier.switches, is_below_.size())};
    tier.parent_of = tier.election.group_of;
    is_unanimous_ &= tier.election.is_unanimous;

    std::vector<Heir> heirs;
    for (const auto& [members, switches] : tier.election.groups) {
      heirs.push_back({{}, switches});
      for (const uint32_t unit : members) append(heirs.back().hosts, units[unit].hosts);
    }
    std::map<std::string, uint32_t> named;
    for (const std::string& name : Heritage::inherit(earlier, heirs)) named[name] = tier.add(name);
    for (size_t unit = 0; unit < units.size(); ++unit) {
      if (tier.parent_of[unit] != kNone || voters[unit].earlier == kNone) continue;
      const std::string& name = earlier.names[voters[unit].earlier];
      if (!named.contains(name)) named[name] = tier.add(name);
      tier.parent_of[unit] = named[name];
    }

    for (Unit& domain : tier.domains) {
      if (!domain.name.empty()) domain.name = heritage_.reserve(domain.name);
    }
    for (size_t group = 0; group < heirs.size(); ++group) {
      Unit& domain = tier.domains[group];
      domain.switches = heirs[group].switches;
      if (domain.name.empty()) domain.name = new_name(level, domain.switches);
    }
    return tier;
  }

  std::vector<Cable> uplinks(const Indices& unit_of) const {
    const auto& switches = map_.cabling.switches;
    std::vector<Cable> cables;
    for (const auto& [at, peer, port, peer_port, network] : map_.cabling.switch_links) {
      if (unit_of[at] != kNone && !is_below_[peer]) {
        cables.push_back({unit_of[at], peer, &switches[at].name, &port, &peer_port});
      } else if (unit_of[peer] != kNone && !is_below_[at]) {
        cables.push_back({unit_of[peer], at, &switches[peer].name, &peer_port, &port});
      }
    }
    return cables;
  }

  // From a spine, a leaf with no host looks like a core. Only a core reaches another spine domain.
  void drop_dead_ends(std::vector<Cable>& cables, size_t unit_count) const {
    Indices last_user(is_below_.size(), kNone);
    std::vector<bool> is_shared(is_below_.size());
    for (const Cable& cable : cables) {
      const uint32_t last = std::exchange(last_user[cable.to], cable.voter);
      if (last != kNone && last != cable.voter) is_shared[cable.to] = true;
    }
    std::vector<size_t> shared_cables(unit_count);
    for (const Cable& cable : cables) shared_cables[cable.voter] += is_shared[cable.to] ? 1 : 0;
    // A single such cable may be a stray.
    std::erase_if(cables, [&](const Cable& cable) {
      return !is_shared[cable.to] && (shared_cables[cable.voter] > 1 || unit_count == 1);
    });
  }

  // A unit with no uplink goes with those that it is cabled to, as a spine with a host on it must.
  void follow_peers(Tier& tier, const Units& units, const Indices& unit_of) const {
    Islands islands(units.size());
    std::vector<std::pair<uint32_t, uint32_t>> bridges;
    for (const Link& link : map_.cabling.switch_links) {
      uint32_t one = unit_of[link.at];
      uint32_t other = unit_of[link.peer];
      if (one == kNone || other == kNone || one == other) continue;
      if (tier.parent_of[one] != kNone) std::swap(one, other);
      if (tier.parent_of[one] != kNone) continue;
      if (tier.parent_of[other] == kNone) islands.join(one, other);
      bridges.emplace_back(one, other);
    }
    Indices parent_of_island(units.size(), kNone);
    for (const auto& [loose, peer] : bridges) {
      uint32_t& parent = parent_of_island[islands.of(loose)];
      parent = std::min(parent, tier.parent_of[peer]);
    }
    for (const auto& [loose, peer] : bridges) {
      uint32_t& parent = parent_of_island[islands.of(loose)];
      if (parent == kNone) parent = tier.add({});
    }
    for (uint32_t unit = 0; unit < units.size(); ++unit) {
      if (tier.parent_of[unit] == kNone) tier.parent_of[unit] = parent_of_island[islands.of(unit)];
    }
  }

  // A unit that is known to have no uplink stands alone. Where nothing is known, to keep units
  // apart would forbid jobs that may well run, so they share a domain.
  void place_the_rest(Tier& tier, const Units& units) const {
    const auto is_surveyed = [&](const Unit& unit) {
      return !unit.namesakes.empty() && std::ranges::all_of(unit.namesakes, [&](uint32_t at) {
        return map_.cabling.switches[at].is_surveyed;
      });
    };
    std::set<uint32_t> guessed;
    for (size_t unit = 0; unit < units.size(); ++unit) {
      const uint32_t parent = tier.parent_of[unit];
      if (parent == kNone) continue;
      if (tier.domains.size() == 1 ||
          (tier.domains[parent].switches.empty() && !is_surveyed(units[unit]))) {
        guessed.insert(parent);
      }
    }
    uint32_t shared = guessed.size() == 1 ? *guessed.begin() : kNone;
    for (size_t unit = 0; unit < units.size(); ++unit) {
      if (tier.parent_of[unit] != kNone) continue;
      const bool is_alone = is_surveyed(units[unit]);
      if (!is_alone && shared == kNone) shared = tier.add({});
      tier.parent_of[unit] = is_alone ? tier.add({}) : shared;
    }
  }

  Units publish(const Level& level, const Units& units, Tier tier) {
    for (size_t unit = 0; unit < units.size(); ++unit) {
      if (tier.parent_of[unit] == kNone) continue;
      Unit& domain = tier.domains[tier.parent_of[unit]];
      append(domain.hosts, units[unit].hosts);
      append(domain.namesakes, units[unit].namesakes);
    }
    for (Unit& domain : tier.domains) {
      if (!domain.switches.empty()) domain.namesakes = domain.switches;
      if (domain.name.empty()) domain.name = new_name(level, domain.namesakes);
      for (const uint32_t host : domain.hosts) {
        map_.seats[host].placement.*level.domain = domain.name;
      }
      for (const uint32_t at : domain.switches) is_below_[at] = true;
    }
    std::ranges::sort(tier.domains, [](const Unit& a, const Unit& b) {
      return compare_names(a.name, b.name) < 0;
    });
    for (const Unit& domain : tier.domains) {
      map_.domains.push_back({std::string(level.name), domain.name, domain.switches});
    }
    return std::move(tier.domains);
  }

  std::string new_name(const Level& level, const Indices& namesakes) {
    std::vector<cabling::Switch> switches;
    for (const uint32_t at : namesakes) switches.push_back(map_.cabling.switches[at]);
    return heritage_.reserve(domain_name(level, switches));
  }

  static std::vector<std::string> names_of(const Units& units) {
    std::vector<std::string> names;
    for (const Unit& unit : units) names.push_back(unit.name);
    return names;
  }

  Map& map_;
  Heritage& heritage_;
  std::vector<bool> is_below_;  // the switches of the domains so far
  bool is_unanimous_ = true;
};

struct Outcome {
  Map map;
  bool is_unanimous;  // at every level
};

Outcome resolve_once(cabling::Cabling cabling, const Map& previous, Absence absence,
                     const ScaleUp& scale_up) {
  Heritage heritage(previous, cabling, scale_up, absence);
  Map map{std::move(cabling)};
  std::set<std::string> nvlink_domains;
  for (uint32_t host = 0; host < map.cabling.hosts.size(); ++host) {
    const auto& [placement, absent_since] = heritage.seat_of(host);
    map.seats.push_back({{.nvlink_domain = placement.nvlink_domain}, absent_since});
    if (!placement.nvlink_domain.empty()) nvlink_domains.insert(placement.nvlink_domain);
  }

  Resolver resolver(map, heritage);
  const Units leaves = resolver.group_hosts(kLeaf, Network::scale_out);
  resolver.group_hosts(kStorageLeaf, Network::storage);
  resolver.group_domains(kCore, resolver.group_domains(kSpine, leaves));
  for (const std::string& name : nvlink_domains) {
    map.domains.push_back({std::string(kNvlinkDomain.name), name, {}});
  }

  sort_oddities(map.cabling.oddities);
  group_hosts(map);
  return {std::move(map), resolver.is_unanimous()};
}

}  // namespace

// The previous map has a vote, so where cables disagree the next run could decide otherwise. Those
// runs are made now, and labels do not move later with no cable having moved. Votes that go round
// in a circle stop where it passes the previous map.
Result<Map> resolve(cabling::Cabling cabling, const Map& previous, Absence absence,
                    const ScaleUp& scale_up) {
  constexpr int kMostRuns = 12;
  if (cabling.host_links.empty()) return failure(Cause::malformed, "has no named host on a switch");
  const auto given_oddities = cabling.oddities;
  Outcome outcome = resolve_once(std::move(cabling), previous, absence, scale_up);
  const Map& map = outcome.map;
  const auto is_like = [&](const Map& other) {
    return other.seats == map.seats && other.domains == map.domains;
  };
  for (int run = 1; run < kMostRuns && !outcome.is_unanimous && !is_like(previous); ++run) {
    cabling::Cabling same = map.cabling;
    same.oddities = given_oddities;
    Outcome next = resolve_once(std::move(same), map, absence, scale_up);
    if (is_like(next.map)) break;
    outcome = std::move(next);
  }
  return std::move(outcome.map);
}

}  // namespace fabricscope::topology
