// The one look at the whole job: Prometheus ranks every signal, and the first few of each become
// suspects. Nothing is judged here.
#pragma once

#include "diagnose/why/address.hpp"

namespace fabricscope::diagnose::why {

struct Survey {
  std::map<std::string_view, std::vector<Row>> leaders;  // by signal, the gravest first
  std::set<const Source*> with_data;
  std::multimap<Address, Address> cables;  // from the job's adapters to their switch ports
  Names silent_nodes;                      // whose adapters were not seen at the period's end
  std::vector<std::string> warnings;
  double samples = 0;  // of one series, in the period
  size_t ports = 0;

  // Suspects, and some ordinary ones to compare them with.
  std::set<Address> adapters;
  std::set<Address> switch_ports;
  std::set<Address> gpu_nodes;
  std::set<Address> rank_nodes;
};

Result<Survey> survey(Asker& asker, const Footprint& job, const Period& period,
                      const Sources& sources);

}  // namespace fabricscope::diagnose::why
