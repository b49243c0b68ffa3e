// The rules of domains, on thousands of seeded fabrics whose true groups the test knows.
#include <catch2/catch.hpp>

#include <map>
#include <random>
#include <set>

#include "formats/cabling/builder.hpp"
#include "formats/cabling/hostlist.hpp"
#include "topology/domains.hpp"

namespace fabricscope::test::topology_domains_test {

using namespace topology;
using cabling::Network;

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr uint32_t kSeeds = 8;  // that build is not optimised
#else
constexpr uint32_t kSeeds = 200;
#endif
constexpr Absence kToday{WallTime(1000h), 24h};

using Placements = std::map<std::string, Placement>;
using Partition = std::set<std::set<std::string>>;

struct Cable {
  std::string lower;
  std::string port;
  std::string upper;
};

enum class Fault {
  dead,
  miswired,
  swapped,
  dual_homed,
  to_a_spine,
  dead_uplink,
  miswired_uplink,
  replaced,
  dead_switch
};
constexpr int kFaults = 9;

struct Fabric {
  Fabric(uint32_t seed, size_t least_hosts, size_t least_rails, size_t most_rails = 8)
      : random(seed), rails(least_rails + below(most_rails + 1 - least_rails)) {
    const size_t pods = 1 + below(3);
    for (size_t pod = 0, group = 0; pod < pods; ++pod) {
      std::set<std::string> in_pod;
      for (const size_t end = group + 2 + below(3); group < end; ++group) {
        const std::set<std::string> in_group = add_group(pod, group, least_hosts + below(5));
        in_pod.insert(in_group.begin(), in_group.end());
        leaves.insert(in_group);
      }
      spines.insert(in_pod);
      for (size_t i = 0; pods > 1 && i < 6; ++i) {
        uplinks.push_back({fmt::format("spine{}-{}", pod, i % 3), fmt::format("up{}", i),
                           fmt::format("core{}", i)});
      }
    }
  }

  std::set<std::string> add_group(size_t pod, size_t group, size_t size) {
    std::set<std::string> hosts;
    while (hosts.size() < size) hosts.insert(fmt::format("gpu{}-{}", below(100), group));
    for (size_t rail = 0; rail < rails; ++rail) {
      const std::string leaf = fmt::format("leaf{}-{}", rail, group);
      for (const std::string& host : hosts) {
        cables.push_back({host, fmt::format("rail{}", rail), leaf});
      }
      for (size_t i = 0; i < 3; ++i) {
        uplinks.push_back({leaf, fmt::format("up{}", i), fmt::format("spine{}-{}", pod, i)});
      }
    }
    return hosts;
  }

  size_t below(size_t bound) { return random() % bound; }
  Cable& any(std::vector<Cable>& from) { return from[below(from.size())]; }

  Cable& any_elsewhere(const Cable& cable) {
    const auto group_of = [](const Cable& each) { return each.lower.substr(each.lower.find('-')); };
    while (true) {
      if (Cable& other = any(cables); group_of(other) != group_of(cable)) return other;
    }
  }

  // Returns the host's cable that it chose, as that is now.
  Cable suffer(Fault fault) {
    Cable& cable = any(cables);
    Cable chosen = cable;
    const auto is_on_it = [&](const Cable& each) {
      return each.upper == chosen.upper || each.lower == chosen.upper;
    };
    switch (fault) {
      case Fault::dead: cables.erase(cables.begin() + (&cable - cables.data())); return chosen;
      case Fault::miswired: cable.upper = any_elsewhere(cable).upper; return cable;
      case Fault::swapped: std::swap(cable.upper, any_elsewhere(cable).upper); return cable;
      case Fault::dual_homed:
        return cables.emplace_back(Cable{cable.lower, "bond", any_elsewhere(cable).upper});
      case Fault::to_a_spine: cable.upper = "spine0-0"; return cable;
      case Fault::dead_uplink:
        uplinks.erase(uplinks.begin() + (&any(uplinks) - uplinks.data()));
        break;
      case Fault::miswired_uplink: any(uplinks).upper = any(uplinks).upper; break;
      case Fault::replaced: aliases[cable.upper] = fmt::format("spare{}", aliases.size()); break;
      case Fault::dead_switch: std::erase_if(cables, is_on_it); std::erase_if(uplinks, is_on_it);
    }
    return chosen;
  }

  // Its cables come in another order each time.
  Map resolved(const Map& previous = {}, Absence absence = kToday) {
    cabling::Builder built;
    const auto number_of = [&](const std::string& name) {
      const std::string& known_as = aliases.contains(name) ? aliases[name] : name;
      return built.a_switch(known_as, "id-" + known_as);
    };
    std::ranges::shuffle(cables, random);
    std::ranges::shuffle(uplinks, random);
    for (const auto& [host, port, leaf] : cables) {
      built.cabling.host_links.push_back({number_of(leaf), built.host(host), "", port,
                                          port == "data" ? Network::storage : Network::scale_out});
    }
    for (const auto& [lower, port, upper] : uplinks) {
      built.cabling.switch_links.push_back({number_of(lower), number_of(upper), port});
    }
    for (cabling::Switch& each : built.cabling.switches) each.is_surveyed = !uplinks.empty();
    return *resolve(std::move(built.cabling), previous, absence);
  }

  std::mt19937 random;
  size_t rails;
  std::vector<Cable> cables;
  std::vector<Cable> uplinks;
  std::map<std::string, std::string> aliases;
  Partition leaves;
  Partition spines;
};

Placements placements_of(const Map& map) {
  Placements placements;
  for (size_t host = 0; host < map.seats.size(); ++host) {
    placements[map.cabling.hosts[host]] = map.seats[host].placement;
  }
  return placements;
}

Partition partition_of(const Map& map, const Level& level) {
  std::map<std::string, std::set<std::string>> members;
  for (const auto& [host, placement] : placements_of(map)) {
    members[placement.*level.domain].insert(host);
  }
  Partition partition;
  for (const auto& [name, hosts] : members) partition.insert(hosts);
  return partition;
}

// What a scheduler would refuse, or nothing.
std::string flaw_in(const Map& map) {
  const Placements placements = placements_of(map);
  if (placements.size() != map.seats.size()) return "a host comes twice";
  std::map<std::string, std::string> meanings;
  for (const auto& [host, at] : placements) {
    if (at.leaf.empty() != at.spine.empty() || at.leaf.empty() != at.core.empty()) {
      return host + " lacks a level";
    }
    for (const auto& [name, meaning] :
         {std::pair(at.leaf, "leaf in " + at.spine), std::pair(at.spine, "spine in " + at.core),
          std::pair(at.core, std::string("core")),
          std::pair(at.storage_leaf, std::string("storage"))}) {
      if (name.empty()) continue;
      if (!is_domain_name(name) || placements.contains(name)) {
        return name + " is no name for a domain";
      }
      if (meanings.emplace(name, meaning).first->second != meaning) {
        return name + " means two things";
      }
    }
  }
  return "";
}

}  // namespace

TEST_CASE("domains: a sound fabric gives its true groups, and the same bytes in any order") {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Fabric fabric(seed, 1, 1);
    const Map map = fabric.resolved();
    REQUIRE(partition_of(map, kLeaf) == fabric.leaves);
    REQUIRE(partition_of(map, kSpine) == fabric.spines);
    REQUIRE(partition_of(map, kCore).size() == 1);
    REQUIRE(map.cabling.oddities.empty());
    REQUIRE(fabric.resolved() == map);
    REQUIRE(fabric.resolved(map) == map);
  }
}

TEST_CASE("domains: with no previous map, one odd cable changes no label and is reported") {
  for (uint32_t seed = 0; seed < 2 * kSeeds; ++seed) {
    const auto fault = static_cast<Fault>(seed % 7);
    CAPTURE(seed, fault);
    Fabric fabric(seed, 3, 3);
    const Placements sound = placements_of(fabric.resolved());
    const Cable odd = fabric.suffer(fault);
    const Map map = fabric.resolved();
    REQUIRE(partition_of(map, kLeaf) == fabric.leaves);
    REQUIRE(partition_of(map, kSpine) == fabric.spines);
    REQUIRE(partition_of(map, kCore).size() == 1);
    if (fault >= Fault::dead_uplink) continue;

    REQUIRE(placements_of(map) == sound);
    const auto& oddities = map.cabling.oddities;
    REQUIRE(oddities.size() == (fault == Fault::swapped ? 2 : 1));
    REQUIRE(std::ranges::any_of(oddities, [&](const cabling::Oddity& each) {
      return each.node == odd.lower && each.peer == odd.upper &&
             each.kind == (fault == Fault::dead ? "missing-link" : "miswired");
    }));
  }
}

TEST_CASE(
    "domains: with the previous map, no one fault changes a label even in the smallest fabric") {
  for (uint32_t seed = 0; seed < 3 * kSeeds; ++seed) {
    const auto fault = static_cast<Fault>(seed % kFaults);
    CAPTURE(seed, fault);
    // With one rail, a host whose cable is moved has moved.
    const bool moves_a_cable =
        fault == Fault::miswired || fault == Fault::swapped || fault == Fault::to_a_spine;
    Fabric fabric(seed, 1, moves_a_cable ? 2 : 1);
    Fabric mended = fabric;
    const Map sound = fabric.resolved();
    fabric.suffer(fault);
    const Map faulty = fabric.resolved(sound);
    REQUIRE(placements_of(faulty) == placements_of(sound));
    const Map later = fabric.resolved(faulty);
    REQUIRE(placements_of(later) == placements_of(sound));
    REQUIRE(placements_of(mended.resolved(later)) == placements_of(sound));
  }
}

TEST_CASE("domains: even where a vote is tied, one odd cable merges and splits nothing") {
  for (uint32_t seed = 0; seed < 2 * kSeeds; ++seed) {
    const auto fault = static_cast<Fault>(seed % 4);
    CAPTURE(seed, fault);
    Fabric fabric(seed, 2, 1, 2);
    fabric.suffer(fault);
    REQUIRE(partition_of(fabric.resolved(), kLeaf).size() == fabric.leaves.size());
  }
}

TEST_CASE("domains: however the cables are mixed, the map is a strict tree that reads back") {
  for (uint32_t seed = 0; seed < kSeeds / 2; ++seed) {
    CAPTURE(seed);
    Fabric fabric(seed, 1, 1);
    Map map;
    for (int day = 0; day < 4; ++day) {
      for (size_t count = fabric.below(fabric.cables.size()); count > 0; --count) {
        auto& from =
            fabric.below(2) == 0 || fabric.uplinks.empty() ? fabric.cables : fabric.uplinks;
        Cable& cable = fabric.any(from);
        if (fabric.below(8) == 0) cable.port = "data";
        cable.upper =
            fabric.any(fabric.below(4) > 0 || fabric.uplinks.empty() ? from : fabric.uplinks).upper;
      }
      fabric.cables.resize(fabric.cables.size() - fabric.below(fabric.cables.size()) / 3);
      fabric.uplinks.resize(fabric.below(fabric.uplinks.size() + 1));
      // A host takes the name of a domain.
      if (!map.domains.empty()) {
        fabric.any(fabric.cables).lower = map.domains[fabric.below(map.domains.size())].name;
      }
      map = fabric.resolved(map, {kToday.now + day * 13h, 24h});
      REQUIRE_THAT(flaw_in(map), Catch::Equals(""));
      REQUIRE(*decode_map(encode_map(map)) == map);
    }
  }
}

TEST_CASE(
    "domains: names outlive every switch, a host that is moved, and the loss of all uplinks") {
  for (uint32_t seed = 0; seed < kSeeds / 2; ++seed) {
    CAPTURE(seed);
    Fabric fabric(seed, 3, 1);
    const Map before = fabric.resolved();
    for (const Cable& cable : fabric.uplinks) {
      for (const std::string& name : {cable.lower, cable.upper}) {
        fabric.aliases[name] = "new-" + name;
      }
    }
    const Cable mover = fabric.any(fabric.cables);
    const std::string mate = fabric.any_elsewhere(mover).lower;
    std::erase_if(fabric.cables, [&](const Cable& cable) { return cable.lower == mover.lower; });
    for (const Cable& cable : std::vector(fabric.cables)) {
      if (cable.lower == mate) fabric.cables.push_back({mover.lower, cable.port, cable.upper});
    }
    Placements expected = placements_of(before);
    expected[mover.lower] = expected[mate];
    const Map after = fabric.resolved(before);
    REQUIRE(placements_of(after) == expected);
    fabric.uplinks.clear();
    REQUIRE(placements_of(fabric.resolved(after)) == expected);
  }
}

TEST_CASE("domains: a map that was wrong yields to the cables") {
  Fabric fabric(GENERATE(range(0U, 20U)), 5, 2);
  Fabric half_seen = fabric;
  std::erase_if(half_seen.cables,
                [](const Cable& cable) { return cable.port.back() % 2 != cable.lower[3] % 2; });
  const Map split = half_seen.resolved();
  REQUIRE(partition_of(split, kLeaf).size() > fabric.leaves.size());
  CHECK(partition_of(fabric.resolved(split), kLeaf) == fabric.leaves);
}

TEST_CASE("domains: a rack that is not seen keeps its place until it is forgotten") {
  Fabric fabric(1, 3, 2);
  const Map whole = fabric.resolved();
  std::erase_if(fabric.cables, [](const Cable& cable) { return cable.lower.ends_with("-0"); });
  const Map missed = fabric.resolved(whole);
  CHECK(placements_of(missed) == placements_of(whole));
  for (size_t host = 0; host < missed.seats.size(); ++host) {
    CHECK(missed.seats[host].absent_since ==
          (missed.cabling.hosts[host].ends_with("-0") ? 3'600'000 : 0));
  }
  CHECK(fabric.resolved(missed, {kToday.now + 23h, 24h}) == missed);
  CHECK(partition_of(fabric.resolved(missed, {kToday.now + 24h, 24h}), kLeaf).size() ==
        fabric.leaves.size() - 1);
}

TEST_CASE("domains: a host list expands to the names that it was made from") {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> names;
    for (size_t number = random() % 12; names.size() < 30; number += 1 + random() % 8 / 7) {
      names.push_back(fmt::format("{}{:0{}}{}", random() % 9 > 0 ? "r1-n" : "", number,
                                  1 + random() % 9 / 8 + seed % 2, random() % 9 > 0 ? "" : ".net"));
    }
    REQUIRE(*cabling::expand_hostlist(cabling::compress_hostlist(names)) == names);
  }
}

}  // namespace fabricscope::test::topology_domains_test
