// From the probes' running sums to flows: what is new in each, scaled up where it was sampled.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/flows/flow.hpp"
#include "collectors/flows/governor.hpp"
#include "collectors/flows/wire.hpp"

namespace fabricscope::flows {

// All that one pass has read.
struct Readings {
  struct Process {
    owners::Owner owner;
    std::string name;
    Tally tally;
  };

  std::vector<Harvested> flows;
  std::map<process_id, Process> processes;
  std::map<std::string, std::optional<Transmitted>> devices;
  Instant now;  // on the probes' clock
  WallTime wall;
};

class Estimator {
 public:
  // The flows that there are now, and for the last time those that are over.
  std::vector<Flow*> update(const Readings& readings);

  const std::map<std::string, Wire>& wires() const { return wires_; }

 private:
  struct Entry {
    Flow flow;
    flow_sums seen{};
    Traffic sampled;     // what windows saw; it joins `flow.recent` once it is scaled up
    double held_up = 0;  // as a share of that
    bool is_scaled = false;
  };

  void take_news(const Readings& readings);
  void scale_up(const Readings& readings);
  void correct_for_slowdown(const Readings& readings);

  std::map<flow_key, Entry> entries_;
  std::map<std::string, Wire> wires_;
  std::optional<Instant> updated_at_;
};

}  // namespace fabricscope::flows
