// Holds what the probes saw against what a device's ports transmitted.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "collectors/flows/errands.hpp"
#include "fabricscope/batch.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::flows {

struct Transmitted {
  uint64_t bytes = 0;
  uint64_t header_bytes = 0;  // the least that so many packets have
};

// A node can have hundreds of virtual functions, so only those in use are read. One with a tenant
// can be busy with work that passes no probe.
bool is_in_use(const Device& device, const std::set<std::string>& with_flows);

// Reads the ports' counters, which ask firmware and so can hang.
class Meters {
 public:
  // By device; nothing where its ports count no bytes, or where they failed, which `batch` is told.
  std::map<std::string, std::optional<Transmitted>> read(const std::vector<Device>& devices,
                                                         Batch& batch);

 private:
  Errands together_{500ms};
  Errands apart_;
};

class Wire {
 public:
  // Outbound payload of one interval, as Tally has it.
  struct Posted {
    double bytes = 0;
    double held_up = 0;
  };

  // Returns how much of `held_up` to believe. A process that waits for the network loses nothing to
  // a probe, and one that is bound by its processor loses all; only the port can tell which.
  double reconcile(const std::optional<Transmitted>& reading, Posted posted);

  std::optional<double> unattributed_bytes() const {
    return last_ ? std::optional(unattributed_) : std::nullopt;
  }

 private:
  std::optional<Transmitted> last_;
  double ahead_ = 0;  // bytes that were attributed and have not been transmitted
  double unattributed_ = 0;
};

}  // namespace fabricscope::flows
