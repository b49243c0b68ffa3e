#include "diagnose/checks/table.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "diagnose/checks/gpu.hpp"

namespace fabricscope::diagnose {
namespace {

using enum Scope;

// Of two findings that are equally grave, the one whose check comes first here is shown first.
constexpr Check kChecks[] = {
    {"device_gone", "adapter", node, "*"},
    {"adapter_health", "adapter", node, "*"},
    {"adapter_hung", "adapter", node, "unreadable"},
    {"adapter_errors", "adapter", node},
    {"adapter_temperature", "adapter", node},
    {"pcie_errors", "adapter", node, "pause_sent"},
    {"missing_port", "sheet", node},

    {"gpu_lost", "gpu", node, "gpu_nvswitch gpu_hung"},
    {"gpu_remap", "gpu", node},
    {"gpu_ecc", "gpu", node},
    {"gpu_nvlink_down", "gpu", node},
    {"gpu_xid", "gpu", node},
    {"gpu_nvswitch", "gpu", node},
    {"gpu_hung", "gpu", node},
    {"gpu_slowdown", "gpu", node},
    {"gpu_nvlink_errors", "gpu", node},

    {"link_down", "link", node, "*"},
    {"swapped_cables", "sheet", node, "vlan_mismatch probe_unreachable"},
    {"miswired", "sheet", node, "vlan_mismatch probe_unreachable"},
    {"module_fault", "link", node, "lane_power"},
    {"lane_power", "link", node, "odd_lane"},
    {"odd_lane", "link", node, "link_flap link_width pre_fec_ber"},
    {"module_temperature", "link", node, "link_flap pre_fec_ber"},
    {"module_voltage", "link", node, "link_flap pre_fec_ber"},
    {"link_flap", "link", node, "link_width pre_fec_ber"},
    {"link_width", "link", node, "link_speed"},
    {"link_speed", "link", node, "odd_speed"},
    {"fec_mode", "settings", node, "crc_errors"},
    {"pre_fec_ber", "link", node, "uncorrectable_blocks"},
    {"uncorrectable_blocks", "link", node, "crc_errors"},
    {"crc_errors", "link", node, "symbol_errors"},
    {"symbol_errors", "link", node, "link_errors"},
    {"link_errors", "link", node, "odd_error_rate probe_loss icrc_errors"},

    {"pcie_link", "settings", node, "pause_sent"},
    {"mtu_mismatch", "settings", node, "odd_mtu probe_mtu_black_hole"},
    {"vlan_mismatch", "settings", node, "gateway"},
    {"pfc_mismatch", "settings", node, "discards"},
    {"missing_gid", "settings", node, "gid_index missing_route unreadable"},
    {"gid_index", "settings", node},
    {"missing_route", "settings", node, "probe_unreachable"},
    {"gateway", "settings", fabric, "probe_unreachable"},
    {"subnet_manager", "settings", fabric, "probe_unreachable"},
    {"acs", "settings", node},
    {"numa", "settings", node},

    {"wrong_module", "sheet", node},
    {"wrong_firmware", "sheet", node},

    {"odd_speed", "odd_one_out", node, "pause_sent pause_received"},
    {"odd_mtu", "odd_one_out", node, "kernel_drops"},
    {"odd_firmware", "odd_one_out", node},
    {"odd_error_rate", "odd_one_out", node},

    {"pause_storm", "congestion", fabric, "probe_unreachable pause_sent pause_received"},
    {"probe_mtu_black_hole", "probe", fabric, "kernel_drops discards"},
    {"probe_unreachable", "probe", fabric, "probe_loss"},
    {"probe_path_loss", "probe", fabric, "probe_loss"},
    {"probe_loss", "probe", fabric, "retransmits"},

    {"icrc_errors", "link", fabric, "retransmits"},
    {"kernel_drops", "congestion", fabric, "retransmits"},
    {"pause_sent", "congestion", fabric, "cnp_rate discards"},
    {"pause_received", "congestion", fabric, "cnp_rate discards"},
    {"out_of_buffer", "congestion", fabric, "retransmits"},
    {"discards", "congestion", fabric, "retransmits"},
    {"retransmits", "congestion", fabric, "retries_exceeded"},
    {"retries_exceeded", "congestion", fabric},
    {"cnp_rate", "congestion", fabric},

    {"saturated_counter", "link", node},
    {"sheet_unclear", "sheet", node},
    {"sheet_unverified", "sheet", node},
    {"no_devices", "measurement", node},
    {"unreadable", "measurement", node},
    {"short_window", "measurement", node},
};

constexpr Rules* kRules[] = {
    source_rules,    //
    adapter_rules,   //
    gpu_rules,       //
    link_rules,      //
    optics_rules,    //
    counter_rules,   //
    pause_rules,     //
    sibling_rules,   //
    neighbor_rules,  //
    address_rules,   //
    bus_rules,       //
    sheet_rules,     //
    probe_rules,     //
};

constexpr size_t kCount = std::size(kChecks);
using Row = std::array<bool, kCount>;

consteval void mark(std::array<Row, kCount>& table, size_t cause, std::string_view word) {
  bool is_known = false;
  for (size_t symptom = cause + 1; symptom < kCount; ++symptom) {
    const Check& check = kChecks[symptom];
    if (word != "*" && word != check.name && word != check.group) continue;
    is_known = table[cause][symptom] = true;
    if (word == "*") continue;
    for (size_t next = symptom; next < kCount; ++next) table[cause][next] |= table[symptom][next];
  }
  if (!is_known) throw std::logic_error("a check explains only what comes later in the table");
}

consteval std::array<Row, kCount> who_explains_whom() {
  std::array<Row, kCount> table{};
  for (size_t cause = kCount; cause-- > 0;) {
    for (std::string_view rest = kChecks[cause].explains; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      mark(table, cause, word);
      rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    }
  }
  return table;
}

constexpr std::array<Row, kCount> kExplains = who_explains_whom();

}  // namespace

std::span<const Check> all_checks() {
  return kChecks;
}

const Check* find_check(std::string_view name) {
  const Check* found = std::ranges::find(kChecks, name, &Check::name);
  return found != std::end(kChecks) ? found : nullptr;
}

const Check& check_of(const Finding& finding) {
  const Check* check = find_check(finding.check);
  if (check == nullptr) throw std::logic_error(finding.check + " is not in the table of checks");
  return *check;
}

bool explains(const Check& cause, const Check& symptom) {
  return kExplains.at(&cause - kChecks).at(&symptom - kChecks);
}

std::span<Rules* const> all_rules() {
  return kRules;
}

}  // namespace fabricscope::diagnose
