#include "diagnose/natural_order.hpp"
#include "diagnose/status.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::pair<std::string_view, std::optional<double> LinkStatus::*> kLinkLevels[] = {
    {"fabric_link_speed_bytes_per_second", &LinkStatus::speed_bytes_per_second},
    {"fabric_link_pre_fec_error_ratio", &LinkStatus::pre_fec_ber},
    {"fabric_optics_temperature_celsius", &LinkStatus::temperature_celsius},
    {"fabric_optics_receive_margin_decibels", &LinkStatus::receive_margin_db},
    {"fabric_optics_transmit_margin_decibels", &LinkStatus::transmit_margin_db},
};

struct Word {
  std::string_view metric;
  std::string_view label;
  std::string LinkStatus::* field;
};

constexpr Word kWords[] = {
    {"fabric_link_down_reason_info", "reason", &LinkStatus::down_reason},
    {"fabric_link_fec_info", "active", &LinkStatus::fec},
    {"fabric_optics_info", "vendor", &LinkStatus::vendor},
    {"fabric_optics_info", "part_number", &LinkStatus::part_number},
    {"fabric_optics_info", "serial", &LinkStatus::serial},
};

// Addresses and routes have no `netdev`: they are the RoCE port's, and would pass for another link.
bool describes_a_link(const Observation& seen) {
  const std::string_view name = seen.name;
  if (name.starts_with("fabric_link_")) return !seen.label("netdev").empty();
  return name.starts_with("fabric_optics_") || name.starts_with("fabric_mlxlink_");
}

void take(const Observation& seen, LinkStatus& link) {
  const std::string_view name = seen.name;
  for (const auto& [metric, field] : kLinkLevels) {
    if (metric == name) link.*field = seen.last.real();
  }
  for (const Word& word : kWords) {
    if (word.metric == name) link.*word.field = seen.label(word.label);
  }
  if (name == "fabric_link_enabled" && seen.last.real() == 0) {
    link.state = "disabled";
  } else if (name == "fabric_link_up" && link.state.empty()) {
    link.state = seen.last.real() == 1 ? "up" : "down";
  } else if (name == "fabric_mlxlink_bit_error_ratio" && seen.label("stage") == "raw") {
    link.pre_fec_ber =
        link.pre_fec_ber.value_or(seen.last.real());  // a longer average, so second best
  }
}

}  // namespace

std::vector<LinkStatus> link_statuses(std::span<const Observation> all) {
  ByName<LinkStatus> links;
  for (const Observation& seen : all) {
    if (!describes_a_link(seen)) continue;
    LinkStatus named{label_of(seen, "device"), label_of(seen, "port"), label_of(seen, "netdev")};
    if (named.device.empty() && named.netdev.empty()) continue;
    const std::string key = fmt::format("{}/{}/{}", named.device, named.port, named.netdev);
    take(seen, links.try_emplace(key, std::move(named)).first->second);
  }
  return values_of(std::move(links));
}

}  // namespace fabricscope::diagnose
