// What `why` reads. A signal is one meaning, and a source is a metric that has it: the daemon's
// own, a preset's or the user's. The reasoning knows signals alone.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::diagnose::why {

using Labels = std::map<std::string, std::string, std::less<>>;

// Empty where there is none, as in PromQL.
const std::string& label_of(const Labels& labels, std::string_view name);

enum class Level { port, gpu, switch_port, rank };

// How Prometheus ranks a signal's series, so that only the first few come back.
enum class Scan {
  none,
  rate,
  fleet_rate,  // on every node, since another job's port can be the cause
  events,      // a counter that is born with its first event
  change,      // a gauge that should stand still
  low,         // one that should be alike everywhere
  average,
  appeared,  // a series that is only there while something is so
  present,
};

struct Signal {
  std::string_view name;
  Level level;
  Scan scan = Scan::none;
  double notable = 0;  // what a scan must find for a closer look
  Scan second_scan = Scan::none;
};

struct Source {
  const Signal* signal = nullptr;
  std::string layer;
  std::string metric;
  std::string noun;
  Labels match{};
  bool is_scanned = true;  // not where another source rises whenever this one does
  Labels labels{};         // its own names for node, gpu, switch and so on
  double scale = 1;
  bool is_foreign = false;

  std::string label(std::string_view ours) const;
};

using Sources = std::vector<Source>;

std::span<const Signal> all_signals();
const Signal* find_signal(std::string_view name);  // null if there is none
Sources own_sources();

// The daemon's sources, and those of a name map. With no text, those of all presets.
Result<Sources> sources_with(std::string_view name_map);

}  // namespace fabricscope::diagnose::why
