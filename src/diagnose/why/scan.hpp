// The one look at the whole job: Prometheus ranks every signal, and the first few of each become
// suspects. Nothing is judged here.
#pragma once

#include <utility>

#include "diagnose/why/subject.hpp"

namespace fabricscope::diagnose::why {

// A node and its device or GPU, or a switch and its port.
using Address = std::pair<std::string, std::string>;

// The labels of a source's series, under the daemon's names and without those of the scrape.
Labels own_labels(const Source& source, const Labels& theirs);
Address address_of(Level level, const Labels& labels);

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

// Selects a source's series of these nodes, and for a rank's of this job.
Matchers on_nodes(const Source& source, const Names& nodes, const Owner& owner);

}  // namespace fabricscope::diagnose::why
