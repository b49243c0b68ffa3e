// The daemon's verdict, as the Node's condition.
#pragma once

#include "clients/daemon.hpp"
#include "clients/kubernetes_node.hpp"

namespace fabricscope::topology::label {

inline constexpr std::string_view kConditionType = "FabricUnhealthy";

// True for a critical fault of the node itself, Unknown if the daemon cannot say or be asked. The
// message has no figures, so it stays the same for as long as the fault does.
kubernetes::Condition ask_health(const daemon_client::Address& daemon);

// Decides when what the daemon says has lasted long enough to be written.
class HealthWatch {
 public:
  HealthWatch(Duration settle, Duration recovery) : settle_(settle), recovery_(recovery) {}

  void see(kubernetes::Condition said, Instant now);
  // What should take the place of `written` now, if anything.
  std::optional<kubernetes::Condition> due(const std::optional<kubernetes::Condition>& written,
                                           Instant now);

 private:
  Duration settle_;
  Duration recovery_;
  kubernetes::Condition said_;
  Instant status_since_;
  Instant message_since_;
  std::optional<Instant> last_fault_;
};

}  // namespace fabricscope::topology::label
