#include "diagnose/natural_order.hpp"
#include "diagnose/status.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::pair<std::string_view, std::optional<double> NeighborStatus::*> kLevels[] = {
    {"fabric_neighbor_vlan_id", &NeighborStatus::vlan_id},
    {"fabric_neighbor_mtu_bytes", &NeighborStatus::mtu_bytes},
    {"fabric_neighbor_age_seconds", &NeighborStatus::age_seconds},
};

// The series of a silent port have no switch, and so meet in one row too.
std::string row_of(const Series& series) {
  std::string key;
  for (const char* label : {"device", "port", "netdev", "switch", "switch_port"}) {
    key += series.label(label) + '\t';
  }
  return key;
}

bool starts_a_row(const Series& series) {
  return series.name() == "fabric_neighbor_info" ||
         (series.name() == "fabric_neighbor_entries" && series.value() == 0);
}

void take(const Series& series, NeighborStatus& neighbor) {
  for (const auto& [metric, field] : kLevels) {
    if (metric == series.name()) neighbor.*field = series.value();
  }
  if (series.name() == "fabric_neighbor_silent") neighbor.silent_cause = series.label("cause");
  if (series.name() != "fabric_neighbor_pfc_enabled") return;
  if (!neighbor.pfc_priorities) neighbor.pfc_priorities.emplace();
  if (series.value() == 1) {
    neighbor.pfc_priorities->push_back(parse_count(series.label("priority")).value_or(0));
  }
}

}  // namespace

std::vector<NeighborStatus> neighbor_statuses(std::span<const Series> all) {
  ByName<NeighborStatus> neighbors;
  for (const Series& series : all) {
    if (!starts_a_row(series)) continue;
    neighbors[row_of(series)] = {.device = series.label("device"),
                                 .port = series.label("port"),
                                 .netdev = series.label("netdev"),
                                 .network = series.label("network"),
                                 .kind = series.label("kind"),
                                 .name = series.label("switch"),
                                 .id = series.label("switch_id"),
                                 .far_port = series.label("switch_port")};
  }
  for (const Series& series : all) {
    if (!series.name().starts_with("fabric_neighbor_")) continue;
    if (const auto row = neighbors.find(row_of(series)); row != neighbors.end()) {
      take(series, row->second);
    }
  }
  return values_of(std::move(neighbors));
}

}  // namespace fabricscope::diagnose
