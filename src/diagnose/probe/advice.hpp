// What the command and the checks of the mesh have in common: their marks, and what to do next.
#pragma once

#include <cstdint>
#include <string_view>

#include "diagnose/checks/finding.hpp"

namespace fabricscope::probe {

// A lossless fabric loses nothing. One in a hundred is enough to cripple go-back-N.
constexpr diagnose::Severity severity_of_loss(double lost, double sent) {
  return lost >= 3 && lost >= sent / 100 ? diagnose::Severity::critical
                                         : diagnose::Severity::warning;
}

inline constexpr std::string_view kIfUnreachable =
    "Check that the peer is up and has this rail's address in probe.allow, then the VLAN, the "
    "routes and any filter of its UDP port.";
inline constexpr std::string_view kIfNoResponder =
    "Set probe.allow in the peer's daemon, or run `fabricscope probe --respond` there.";
inline constexpr std::string_view kIfNoRdma =
    "Look for a filter of UDP port 4791, a paused priority, or a wrong GID at either end.";
inline constexpr std::string_view kIfLoss =
    "Run `fabricscope check` at both ends. If they are clean, read the switches' drop and error "
    "counters on the way.";
inline constexpr std::string_view kIfPathLoss =
    "One link or switch of an ECMP group is at fault. Ask the switches where they hash this flow "
    "and its answer, and read those ports' counters.";
inline constexpr std::string_view kIfBlackHole =
    "Raise the MTU of the switch ports on the way. Until then a job connects, and hangs at its "
    "first large message.";

}  // namespace fabricscope::probe
