#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope {

// How long work that is done every `period` rests, so that the nearest pass does it. Whoever sets
// `interval` and not `period` gets it on every pass.
inline Duration rest_between(const Settings& settings, const Setting<Duration>& period) {
  const bool follows = settings.is_set(kInterval) && !settings.is_set(period);
  return follows ? Duration() : settings.get(period) - settings.get(kInterval) / 2;
}

}  // namespace fabricscope
