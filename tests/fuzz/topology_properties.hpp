// A fabric's wiring in each form that is imported, and the map that is made of it.
#pragma once

#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/read.hpp"
#include "properties.hpp"
#include "topology/domains.hpp"
#include "topology/export.hpp"

namespace fabricscope::fuzz {

// A few bytes can name a million hosts, and to follow them all would leave no time for others.
inline constexpr size_t kMostFollowed = 500;
inline constexpr topology::Absence kAbsence{WallTime(1'767'225'600s), 24h};

inline void check_links(const cabling::Cabling& fabric) {
  for (const cabling::Link& link : fabric.host_links) {
    demand(link.at < fabric.switches.size() && link.peer < fabric.hosts.size(),
           "a host's link has both its ends");
  }
  for (const cabling::Link& link : fabric.switch_links) {
    demand(std::max(link.at, link.peer) < fabric.switches.size(),
           "a switch's link has both its ends");
  }
}

inline void check_map(const topology::Map& map) {
  check_links(map.cabling);
  demand(map.seats.size() == map.cabling.hosts.size(), "each host has a seat");
  for (const topology::Seat& seat : map.seats) {
    for (const topology::Level& level : topology::kLevels) {
      const std::string& domain = seat.placement.*level.domain;
      demand(domain.empty() || topology::is_domain_name(domain), "a domain can be a Node's label");
    }
  }
  demand(topology::decode_map(encode_map(map)).optional() == map, "a map survives being saved");
  for (const std::string& text :
       {to_slurm_tree(map).text, to_slurm_blocks(map, {}).text, to_volcano(map).text}) {
    demand(is_utf8(text), "an export is UTF-8");
  }
}

inline void check_wiring(const cabling::Cabling& fabric) {
  check_links(fabric);
  if (fabric.hosts.size() + fabric.switches.size() > kMostFollowed) return;
  const Result<topology::Map> map = topology::resolve(fabric, {}, kAbsence);
  if (!is_taken(map)) return;
  check_map(*map);
  const Result<topology::Map> again = topology::resolve(fabric, *map, kAbsence);
  demand(again && again->seats == map->seats, "the same wiring moves no host");
}

inline bool check_import(std::string_view file) {
  const Result<cabling::Cabling> fabric = cabling::read_cabling(file);
  if (fabric) check_wiring(*fabric);
  return is_taken(fabric);
}

inline bool check_saved_map(std::string_view file) {
  const Result<topology::Map> map = topology::decode_map(file);
  if (!is_taken(map)) return false;
  check_map(*map);
  // It is also what the next discovery inherits from.
  if (const auto next = topology::resolve(map->cabling, *map, kAbsence)) check_map(*next);
  return true;
}

inline bool check_hostlist(std::string_view list) {
  const auto names = cabling::expand_hostlist(list);
  if (!is_taken(names)) return false;
  demand(names->size() > kMostFollowed ||
             cabling::expand_hostlist(cabling::compress_hostlist(*names)).optional() == *names,
         "names survive being written as a list");
  return true;
}

}  // namespace fabricscope::fuzz
