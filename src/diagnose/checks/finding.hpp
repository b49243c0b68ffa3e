// What the checks conclude.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/clock.hpp"

namespace fabricscope::diagnose {

// In rising order. `unknown` is "could not tell".
enum class Severity { ok, unknown, warning, critical };

// A fault of the node itself is one of its adapter, module, cable or settings. Congestion and what
// lies beyond the cable are the fabric's, and taking the node away would not cure them.
enum class Scope { node, fabric };

inline constexpr std::string_view kSeverityNames[] = {"ok", "unknown", "warning", "critical"};
inline constexpr std::string_view kScopeNames[] = {"node", "fabric"};

constexpr std::string_view name_of(Severity severity) {
  return kSeverityNames[static_cast<size_t>(severity)];
}

constexpr std::string_view name_of(Scope scope) {
  return kScopeNames[static_cast<size_t>(scope)];
}

// All empty for the node as a whole. A bonded port has a place for each of its netdevs.
struct Place {
  std::string device;
  std::string port;
  std::string netdev;

  bool operator==(const Place&) const = default;
};

// What is known of the cable at a place. The rest is empty.
struct Cable {
  std::string switch_name;
  std::string switch_port;
  std::string module_serial;
  std::string label;  // from the cabling sheet

  bool operator==(const Cable&) const = default;
};

struct Finding {
  std::string check;  // its name: "crc_errors"
  Severity severity = Severity::unknown;
  Place place;
  std::string evidence;  // "CRC errors rose from 12 to 24 in 60 s, over 1.2 TB"
  std::string next;      // what to do

  // A check leaves these to judge().
  Cable cable{};
  std::vector<std::string> owners{};    // whose work is on the port
  std::vector<std::string> symptoms{};  // the evidence of the findings that this one explains
  Scope scope = Scope::node;

  std::vector<Place> also_at{};  // where else the same fault has symptoms: a swap's other port
  std::string node{};            // in a verdict on a whole fabric
  std::string gpu{};             // its index, if the finding is about one
};

// A check that does not apply here, such as one of optics on an adapter that shows no module.
struct Omission {
  std::string check;
  Place place;
  std::string reason;
};

struct Verdict {
  Severity status = Severity::ok;
  std::vector<Finding> findings;  // the gravest first
  std::vector<Omission> not_checked;
  std::string node{};
  Duration window{};
};

}  // namespace fabricscope::diagnose
