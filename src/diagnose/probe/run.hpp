// A whole run of `probe`: which rail tries which peer, and what is concluded from that.
#pragma once

#include "diagnose/checks/finding.hpp"
#include "diagnose/probe/trial.hpp"

namespace fabricscope::probe {

struct Marks {
  std::optional<Duration> most_p99;
  double least_megabits_per_second = 0;
};

struct PeerFinding {
  diagnose::Finding finding;
  std::string peer;  // empty for one of the first stage
};

struct Run {
  std::string id;
  std::string node;
  Order order;
  WallTime started{};
  std::vector<Rail> rails{};
  std::vector<std::string> strays{};  // peers that no rail can probe
  std::vector<Trial> trials{};
  std::vector<PeerFinding> findings{};  // the gravest first
  diagnose::Severity status = diagnose::Severity::ok;
};

// The rails work side by side, each on one peer at a time. With no peer of another node, each tries
// the next one on its subnet or else itself, against a responder that lasts as long as the run.
Result<void> conduct(Run& run, std::span<const Peer> peers, const Settings& settings);

// Sets the findings and the status.
void judge(Run& run, const Marks& marks);

std::string time_text(Duration time);  // "23.4 µs"

}  // namespace fabricscope::probe
