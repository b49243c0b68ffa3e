// The daemon's `checks` source. It reads the recorder instead of hardware, and its verdicts cross
// the ring like any other batch.
#pragma once

#include <memory>

#include "core/snapshot.hpp"
#include "diagnose/checks/finding.hpp"
#include "fabricscope/collector.hpp"

namespace fabricscope {
class Registry;
}

namespace fabricscope::diagnose {

inline constexpr Setting<Duration> kChecksWindow{
    "checks.window", "1m", {.least = "10ms", .most = "24h"}};
// The default holds only while `interval` is not set either.
inline constexpr Setting<Duration> kChecksInterval{
    "checks.interval", "15s", {.least = "10ms", .most = "1h"}};

// It has no `sources`, since a Context has no registry.
extern const CollectorType kChecksType;
Source checks_source(std::shared_ptr<const Registry> registry);

// It lives as long as the snapshot. The error says why there is none, and is `unsupported` if the
// source is off.
Result<const Verdict*> latest_verdict(const Snapshot& snapshot);

}  // namespace fabricscope::diagnose
