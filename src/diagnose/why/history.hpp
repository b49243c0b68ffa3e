// The samples of the suspects, sorted into the ports, GPUs and switch ports that they are of.
#pragma once

#include "diagnose/why/scan.hpp"
#include "diagnose/why/series.hpp"

namespace fabricscope::diagnose::why {

// A port, a GPU, a switch port, or a node's ranks.
struct Part {
  Address address;
  std::string port;  // of an adapter
  Period period;
  std::vector<Series> series{};

  std::vector<const Series*> all(std::string_view signal) const;
  // The one that was seen last, on that netdev if one is given and it has any. May be null.
  const Series* latest(std::string_view signal, std::string_view netdev = "") const;
  // Of a signal's counters, the one that has grown most over its past.
  Rise rise(std::string_view signal) const;
  // Of its gauges, the one that has fallen furthest.
  Course course(std::string_view signal) const;
};

struct History {
  Period period;        // its past begins no earlier than the job, or than the data
  double interval = 0;  // between samples
  std::vector<Part> ports;
  std::vector<Part> gpus;
  std::vector<Part> switch_ports;
  std::vector<Part> ranks;
  std::map<Address, Address> hosts;  // at the ports of those switches, whoever uses them
  Names layers;                      // that have data
};

Result<History> fetch_history(Asker& asker, const Footprint& job, const Period& period,
                              const Survey& survey, const Sources& sources);

}  // namespace fabricscope::diagnose::why
