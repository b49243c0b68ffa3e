#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope {

// Whoever sets `interval` and not `period` gets that work on every pass.
inline bool follows_interval(const Settings& settings, const Setting<Duration>& period) {
  return settings.is_set(kInterval) && !settings.is_set(period);
}

// How long work that is done every `period` rests, so that the nearest pass does it.
inline Duration rest_between(const Settings& settings, const Setting<Duration>& period) {
  if (follows_interval(settings, period)) return {};
  return settings.get(period) - settings.get(kInterval) / 2;
}

}  // namespace fabricscope
