#include "diagnose/natural_order.hpp"
#include "diagnose/status.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::pair<std::string_view, std::optional<double> NeighborStatus::*> kNeighborLevels[] = {
    {"fabric_neighbor_vlan_id", &NeighborStatus::vlan_id},
    {"fabric_neighbor_mtu_bytes", &NeighborStatus::mtu_bytes},
    {"fabric_neighbor_age_seconds", &NeighborStatus::age_seconds},
};

// The series of a silent port have no switch, and so meet in one row too.
std::string row_of(const Observation& seen) {
  std::string key;
  for (const char* label : {"device", "port", "netdev", "switch", "switch_port"}) {
    key += label_of(seen, label) + '\t';
  }
  return key;
}

bool starts_a_row(const Observation& seen) {
  return seen.name == "fabric_neighbor_info" ||
         (seen.name == "fabric_neighbor_entries" && seen.last.real() == 0);
}

void take(const Observation& seen, NeighborStatus& neighbor) {
  for (const auto& [metric, field] : kNeighborLevels) {
    if (metric == seen.name) neighbor.*field = seen.last.real();
  }
  if (seen.name == "fabric_neighbor_silent") neighbor.silent_cause = seen.label("cause");
  if (seen.name != "fabric_neighbor_pfc_enabled") return;
  if (!neighbor.pfc_priorities) neighbor.pfc_priorities.emplace();
  if (seen.last.real() == 1) {
    neighbor.pfc_priorities->push_back(parse_count(seen.label("priority")).value_or(0));
  }
}

}  // namespace

std::vector<NeighborStatus> neighbor_statuses(std::span<const Observation> all) {
  ByName<NeighborStatus> neighbors;
  for (const Observation& seen : all) {
    if (!starts_a_row(seen)) continue;
    neighbors[row_of(seen)] = {.device = label_of(seen, "device"),
                               .port = label_of(seen, "port"),
                               .netdev = label_of(seen, "netdev"),
                               .network = label_of(seen, "network"),
                               .kind = label_of(seen, "kind"),
                               .name = label_of(seen, "switch"),
                               .id = label_of(seen, "switch_id"),
                               .far_port = label_of(seen, "switch_port")};
  }
  for (const Observation& seen : all) {
    if (!seen.name.starts_with("fabric_neighbor_")) continue;
    if (const auto row = neighbors.find(row_of(seen)); row != neighbors.end()) {
      take(seen, row->second);
    }
  }
  return values_of(std::move(neighbors));
}

}  // namespace fabricscope::diagnose
