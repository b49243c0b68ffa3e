// What is remembered of the switches.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "collectors/sflow/drop_table.hpp"
#include "collectors/sflow/metrics.hpp"
#include "collectors/sflow/names.hpp"
#include "collectors/sflow/port_readings.hpp"
#include "collectors/sflow/sequence.hpp"

namespace fabricscope::sflow {

// Of one port in one direction.
struct RoceTraffic {
  // The port samples this direction itself, so samples taken at other ports say nothing new.
  std::optional<Instant> sampled_here;
  uint64_t bytes = 0;
  uint64_t packets = 0;
  uint64_t marked = 0;
  uint64_t cnps = 0;
  uint64_t naks = 0;
};

template <const auto& kBounds>
struct Histogram {
  void add(double value) {
    ++counts[std::ranges::lower_bound(kBounds, value) - std::begin(kBounds)];
    sum += value;
  }

  std::array<uint64_t, std::size(kBounds) + 1> counts{};
  double sum = 0;
};

struct Port {
  Name name;
  PortReadings readings;
  // What each flow sample touches lies together.
  Instant heard;
  RoceTraffic transmitted;
  RoceTraffic received;
  Flows flows;
  Histogram<kDepthBounds> queue_depth;
  Histogram<kDelayBounds> transit_delay;
};

// What a data source has held back since its agent started. Every sample repeats it.
struct Claim {
  // Takes the total of a sample, and says by how much it has risen.
  uint32_t rise_to(uint32_t claimed) {
    const uint32_t rise = claimed - total;
    if (total != 0 && rise >= 1U << 31) return 0;  // an older sample's
    total = claimed;
    return rise;
  }

  Instant heard;
  uint32_t total = 0;
};

using Claims = std::map<DataSource, Claim>;

// A switch has one, or one for each line card or bridge. Each numbers its own datagrams.
struct SubAgent {
  Sequence sequence;
  Claims drops_held_back;
  Claims samples_held_back;
};

struct Switch {
  Name name;
  Instant heard;
  std::map<uint32_t, SubAgent> sub_agents;
  Folding<uint32_t, Port> ports;  // by ifIndex; 0 is no port, and has no label

  uint64_t datagrams = 0;
  uint64_t lost = 0;
  uint64_t out_of_order = 0;
  uint64_t restarts = 0;
  std::array<uint64_t, std::variant_size_v<AnySample>> samples{};
  uint64_t drops_held_back = 0;
  uint64_t samples_held_back = 0;
};

using Switches = Folding<packet::Address, Switch>;

// Adds the series of every switch, the most wanted first, since not all may fit.
void add_series(Switches& switches, DropTable& drops, Batch& batch);

}  // namespace fabricscope::sflow
