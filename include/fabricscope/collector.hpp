// A collector fills a batch. It knows nothing of HTTP, threads or other collectors.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"
#include "fabricscope/metric.hpp"
#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope {

struct Inventory;

inline constexpr Setting<Duration> kInterval{"interval", "5s", {.least = "10ms", .most = "1h"}};

// The world as one pass sees it. A collector outlives reloads and hot-plugs, so it takes what it
// needs from here on each pass and keeps no reference.
struct Context {
  const Settings& settings;
  const Inventory& inventory;
  const Clock& clock;
  uint64_t edition = 0;  // changes whenever the settings or the inventory do
};

class Collector {
 public:
  virtual ~Collector() = default;

  // Called once an interval, always on the same thread, and free to block. What spoils one series
  // goes to Batch::report; an error here says that the pass as a whole failed or is unsupported.
  virtual Result<void> collect(const Context& context, Batch& batch) = 0;

  // One that listens names a descriptor, which may change from call to call. Between passes, and on
  // their thread, wake() is called whenever that is readable. It must take in what has come, and
  // keep that, or what went wrong, for the next pass.
  virtual int descriptor() const { return -1; }
  virtual void wake(const Context& /*context*/) {}
};

// A part of a collector's work that can hang by itself, and so gets its own thread.
struct Source {
  std::string id;    // the same for as long as the hardware is
  std::string name;  // the `source` label, which may change
  std::function<std::unique_ptr<Collector>()> open;
};

// A line of the catalog.
struct CollectorType {
  std::string_view name;
  std::string_view summary;
  bool on_by_default;
  std::span<const Metric> metrics;
  std::span<const Option* const> options;
  // Asked whenever the settings or the inventory change. It must not touch hardware.
  std::vector<Source> (*sources)(const Context& context);
};

// The sources of a collector that needs one thread for the whole node.
template <class T>
std::vector<Source> one_source(const Context& /*context*/) {
  return {{"node", "node", [] { return std::make_unique<T>(); }}};
}

}  // namespace fabricscope
