// What the driver's numbered errors mean, and what cures each.
#pragma once

#include <cstdint>
#include <string_view>

namespace fabricscope::nvidia {

// In rising order of what it costs.
enum class Action { none, restart_application, inspect, reset_gpu, restart_machine };

inline constexpr std::string_view kActionNames[] = {"none", "restart_application", "inspect",
                                                    "reset_gpu", "restart_machine"};

constexpr std::string_view name_of(Action action) {
  return kActionNames[static_cast<size_t>(action)];
}

inline constexpr uint32_t kOffTheBus = 79;
inline constexpr uint32_t kRecoveryChanged = 154;  // its message has the action

struct Xid {
  uint32_t code;
  std::string_view meaning;
  Action action;
};

// One that is not in the table is to be looked into.
Xid explain_xid(uint32_t code);

// From the driver's words: "None", "Reset", "Drain and Reset", "Node Reboot Required".
Action action_asked_by(std::string_view words);

}  // namespace fabricscope::nvidia
