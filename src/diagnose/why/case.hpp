// All that is known, and the rules that make suspicions of it.
#pragma once

#include "diagnose/why/history.hpp"
#include "diagnose/why/why.hpp"

namespace fabricscope::diagnose::why {

// Of pause frames, where nothing tells for how long a port was paused.
inline constexpr double kStormFramesASecond = 1000;

// Of two suspicions, the later one can explain the earlier.
enum class Depth {
  hint,
  loss,
  congestion,
  paused,
  switch_drops,
  uplink,
  gpu,
  pause_origin,
  setting,
  pcie,
  link,
  behind_link,  // what makes a sound link look bad, such as FEC that is off
};

enum class Harm {
  none,      // odd, and nothing shows that traffic suffers
  possible,  // a cause unless the job is as fast as before
  certain,
};

struct Suspicion : Explanation {
  Depth depth = Depth::hint;
  Harm harm = Harm::none;
  bool is_new = true;
  double onset = 0;
  double weight = 0;  // among those of one depth
  bool is_over = false;
};

using Suspicions = std::vector<Suspicion>;

// How the job's speed compares with its past.
enum class Pace { unknown, steady, slower };

// What a switch port is to the job.
enum class Reach {
  own,       // one of its adapters is at the other end
  uplink,    // its traffic may pass: the port has no host, on one of its leaves or on a spine
  neighbor,  // somebody else's adapter, on one of its leaves
  elsewhere,
};

struct Case {
  const Footprint& job;
  const Survey& survey;
  const History& history;

  const Period& period() const { return history.period; }
  bool is_ours(const Part& port) const;
  const Part* port_at(const Address& adapter) const;  // null if it was not fetched
  const Part* far_end(const Part& port) const;
  Site site_of(const Part& port, const std::string& netdev = "") const;
  Site site_of_switch_port(const Address& address) const;
  Reach reach_of(const Address& switch_port) const;
  // By how many bytes its queue has newly grown, or 0.
  std::pair<double, Step> queue_at(const Part& switch_port) const;

  // Whether packets to or from the port are lost, as they were not before.
  Rise loss_at(const Part& port) const;
  // The same for congestion: notifications, pauses or waits for credit.
  Rise congestion_at(const Part& port) const;
  Rise pause_at(const Part& port) const;
  // Of the job's ports, the one where it is worst.
  Rise worst(Rise (Case::*at)(const Part&) const) const;

  // "CRC errors: 1,204 in the period, 2.1 a second; none before; none on a usual peer"
  Step tell(const Rise& rise) const;
  Step tell_where(const Rise& rise) const;  // with the name of its port
  Step tell(const Course& course, std::string text, std::string_view function = "last") const;
  std::string since(double onset) const;  // "since 14:05:15", or "all along"
  bool began_in_sight(double onset) const;
  bool is_new(double onset) const;
};

std::string rate_text(double rate);
double packets_a_second(const Part& port);

void link_rules(const Case& known, Suspicions& found);
void host_rules(const Case& known, Suspicions& found);
void traffic_rules(const Case& known, Suspicions& found);
void switch_rules(const Case& known, Suspicions& found);
void gpu_rules(const Case& known, Suspicions& found);
// After the others, since a finding may only agree with one of theirs.
void finding_rules(const Case& known, Suspicions& found);

Pace pace_of(const Case& known, std::vector<Step>& chain);

// Names whose traffic grew where the suspicion is, and who else crosses a link between switches.
Result<void> find_culprits(Asker& asker, const Case& known, Suspicion& suspicion);
Result<void> find_other_jobs(Asker& asker, const Case& known, Suspicion& suspicion);

}  // namespace fabricscope::diagnose::why
