// What a new map takes over from the previous one: where each host was, and the names of domains.
#pragma once

#include <map>
#include <unordered_set>

#include "fabricscope/clock.hpp"
#include "topology/map.hpp"
#include "topology/vote.hpp"

namespace fabricscope::topology {

// A level of the previous map, in the numbers that hosts and switches have now.
struct EarlierLevel {
  std::vector<std::string> names;
  std::vector<Indices> switches;  // of each name; sorted
  Indices domain_of;              // each host's, or kNone
};

struct Heir {
  Indices hosts;
  Indices switches;
};

struct Absence {
  WallTime now;
  Duration forget_after;
};

// The NVLink domain of each host that has one, by its full_name(). The GPUs name it themselves, so
// it takes no cables and no vote.
using ScaleUp = std::map<std::string, std::string>;

class Heritage {
 public:
  // Adds the hosts that have gone but are not yet forgotten to `cabling`, and puts it in order.
  Heritage(const Map& previous, cabling::Cabling& cabling, const ScaleUp& scale_up,
           Absence absence);

  // The host's seat, without the networks on which it has been absent for too long.
  const Seat& seat_of(uint32_t host) const { return seats_[host]; }
  EarlierLevel level(const Level& level) const;

  // The earlier name that each heir overlaps most, by hosts and then by switches, or none. No name
  // is given twice.
  static std::vector<std::string> inherit(const EarlierLevel& earlier, std::span<const Heir> heirs);

  // `name`, or where a host or another domain has that, the same with a number.
  std::string reserve(const std::string& name);

 private:
  void find_seats(const cabling::Cabling& cabling, const ScaleUp& scale_up, Absence absence);
  void find_switches(const cabling::Cabling& cabling);

  const Map& previous_;
  std::vector<Seat> seats_;
  Indices switch_now_;  // of each in the previous map
  std::unordered_set<std::string> taken_;
};

}  // namespace fabricscope::topology
