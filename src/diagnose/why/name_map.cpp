// Other projects' names for the signals: the presets, and the user's file.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diagnose/why/signals.hpp"
#include "fabricscope/settings.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"
#include "formats/cabling/yaml_tree.hpp"

namespace fabricscope::diagnose::why {
namespace {

using cabling::fault;
using cabling::Value;
using Words = std::vector<std::string_view>;

// What a name map may give.
struct Open {
  std::string_view signal;
  std::string_view layer;
  std::string_view noun;
};

constexpr Open kOpen[] = {
    {"step_seconds", "steps", ""},
    {"collective_bytes_per_second", "nccl", ""},
    {"gpu_sm_active", "dcgm", ""},
    {"gpu_clock_hertz", "dcgm", ""},
    {"gpu_celsius", "dcgm", ""},
    {"gpu_ecc_errors", "dcgm", "Uncorrected ECC errors"},
    {"gpu_nvlink_errors", "dcgm", "NVLink errors"},
    {"switch_errors", "switch", "Receive errors"},
    {"switch_flaps", "switch", "Changes of the link's state"},
    {"switch_drops", "switch", "Discards"},
    {"switch_ecn_marks", "switch", "ECN marks"},
    {"switch_queue_bytes", "switch", "The queue's watermark"},
    {"switch_waits", "switch", "Ticks spent waiting for credit"},
    {"switch_pfc_received", "switch", "PFC frames received"},
    {"switch_pfc_sent", "switch", "PFC frames sent"},
    {"switch_storms", "switch", "Pause storms that the watchdog saw"},
};

struct Preset {
  std::string_view name;
  std::string_view labels;  // ours=theirs
  std::string_view signal;
  std::string_view metric;
  double scale = 1;
};

constexpr std::string_view kDcgm = "node=Hostname";
constexpr std::string_view kInterface = "switch=source switch_port=interface_name";
constexpr std::string_view kQueue = "switch=source switch_port=interface_interface_id";
constexpr std::string_view kPerfquery = "switch_port=port";

// gnmic's are as config/gnmic/ has them scraped.
constexpr Preset kPresets[] = {
    {"training", "", "step_seconds", "training_step_duration_seconds"},
    {"nccl", "slurm_job=slurm_job_id", "collective_bytes_per_second", "nccl_bus_bandwidth_gbs",
     1e9},
    {"dcgm", kDcgm, "gpu_sm_active", "DCGM_FI_PROF_SM_ACTIVE"},
    {"dcgm", kDcgm, "gpu_clock_hertz", "DCGM_FI_DEV_SM_CLOCK", 1e6},
    {"dcgm", kDcgm, "gpu_celsius", "DCGM_FI_DEV_GPU_TEMP"},
    {"dcgm", kDcgm, "gpu_ecc_errors", "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"},
    {"dcgm", kDcgm, "gpu_nvlink_errors", "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL"},
    {"openconfig", kInterface, "switch_errors",
     "interfaces_interface_state_counters_in_fcs_errors"},
    {"openconfig", kInterface, "switch_errors", "interfaces_interface_state_counters_in_errors"},
    {"openconfig", kInterface, "switch_flaps",
     "interfaces_interface_state_counters_carrier_transitions"},
    {"openconfig", kInterface, "switch_drops", "interfaces_interface_state_counters_out_discards"},
    {"openconfig", kInterface, "switch_drops", "interfaces_interface_state_counters_in_discards"},
    {"openconfig", kInterface, "switch_pfc_received",
     "interfaces_interface_ethernet_state_counters_in_mac_pause_frames"},
    {"openconfig", kQueue, "switch_queue_bytes",
     "qos_interfaces_interface_output_queues_queue_state_max_queue_len"},
    {"openconfig", kQueue, "switch_ecn_marks",
     "qos_interfaces_interface_output_queues_queue_state_ecn_marked_pkts"},
    {"sonic", kInterface, "switch_errors", "SAI_PORT_STAT_IF_IN_ERRORS"},
    {"sonic", kInterface, "switch_errors", "SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES"},
    {"sonic", kInterface, "switch_drops", "SAI_PORT_STAT_IF_OUT_DISCARDS"},
    {"sonic", kInterface, "switch_drops", "SAI_PORT_STAT_IF_IN_DISCARDS"},
    {"sonic", kInterface, "switch_pfc_received", "SAI_PORT_STAT_PFC_RX_PKTS"},
    {"sonic", kInterface, "switch_pfc_sent", "SAI_PORT_STAT_PFC_TX_PKTS"},
    {"sonic", kInterface, "switch_storms", "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED"},
    {"sonic", kInterface, "switch_queue_bytes", "SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES"},
    {"sonic", kInterface, "switch_ecn_marks", "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS"},
    {"infiniband_exporter", kPerfquery, "switch_errors",
     "infiniband_switch_port_symbol_error_total"},
    {"infiniband_exporter", kPerfquery, "switch_errors",
     "infiniband_switch_port_receive_errors_total"},
    {"infiniband_exporter", kPerfquery, "switch_flaps", "infiniband_switch_port_link_downed_total"},
    {"infiniband_exporter", kPerfquery, "switch_drops",
     "infiniband_switch_port_transmit_discards_total"},
    {"infiniband_exporter", kPerfquery, "switch_waits",
     "infiniband_switch_port_transmit_wait_total"},
};

Words labels_at(Level level) {
  if (level == Level::switch_port) return {"switch", "switch_port"};
  if (level == Level::gpu) return {"node", "gpu"};
  return {"node", "rank", "namespace", "pod", "workload", "slurm_job"};
}

Source source_of(std::string_view signal) {
  const Open& open = *std::ranges::find(kOpen, signal, &Open::signal);
  return {.signal = find_signal(signal),
          .layer = std::string(open.layer),
          .metric = "",
          .noun = std::string(open.noun),
          .is_foreign = true};
}

Source source_of(const Preset& preset) {
  Source source = source_of(preset.signal);
  source.metric = preset.metric;
  source.scale = preset.scale;
  for (const std::string_view pair : split(preset.labels, ' ')) {
    source.labels.emplace(split(pair, '=')[0], split(pair, '=')[1]);
  }
  return source;
}

Result<void> choose(const Value& where, std::string_view word, const Words& choices) {
  return check_choice(word, choices).within(fmt::format("line {}", where.line));
}

// With no choices, any key will do.
Result<void> check_map(const Value& map, const Words& choices) {
  if (map && map.kind != Value::Kind::map) {
    return fault(map.line, "expected keys with values, as in `{}: ...`",
                 choices.empty() ? "label" : choices[0]);
  }
  std::set<std::string> seen;
  for (const Value& item : map.items) {
    const std::string key = choices.empty() ? item.key : lower_case(item.key);
    if (!choices.empty()) TRY(choose(item, key, choices));
    if (!seen.insert(key).second) return fault(item.line, "{} is there twice", cabling::shown(key));
  }
  return {};
}

// Names go into queries as they are.
Result<std::string> name_in(const Value& where, std::string_view text, bool is_metric) {
  const std::string_view name = trim(text);
  const auto fits = [&](char c) {
    return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_' || (is_metric && c == ':');
  };
  if (!name.empty() && std::ranges::all_of(name, fits) && (name[0] < '0' || name[0] > '9')) {
    return std::string(name);
  }
  return fault(where.line, "{} is not the name of a {}", cabling::shown(name),
               is_metric ? "metric; put label values under `match`" : "label");
}

Result<Source> read_source(std::string_view signal, const Value& entry) {
  Source source = source_of(signal);
  if (entry.kind == Value::Kind::text) {
    source.metric = TRY(name_in(entry, entry.text, true));
    return source;
  }
  TRY(check_map(entry, {"metric", "labels", "match", "scale"}));
  if (!entry["metric"]) return fault(entry.line, "{} needs a `metric`", signal);
  source.metric = TRY(name_in(entry["metric"], entry["metric"].text, true));
  TRY(check_map(entry["labels"], labels_at(source.signal->level)));
  for (const Value& label : entry["labels"].items) {
    source.labels[lower_case(label.key)] = TRY(name_in(label, label.text, false));
  }
  TRY(check_map(entry["match"], {}));
  for (const Value& label : entry["match"].items) {
    if (!label.items.empty()) return fault(label.line, "a label can match only one value");
    source.match[TRY(name_in(label, label.key, false))] = label.text;
  }
  if (const Value& scale = entry["scale"]; scale.line > 0) {
    source.scale = parse_real(trim(scale.text)).value_or(0);
    if (source.scale <= 0) {
      return fault(scale.line, "the scale {} is not a number above 0, such as 0.001",
                   cabling::shown(scale.text));
    }
  }
  return source;
}

// A block's line is that of its first entry, and a mistake in its key is above that.
void point_at_keys(Value& value, cabling::Lines lines) {
  for (size_t line = std::min<size_t>(value.line, lines.size()); line > 0; --line) {
    if (value.key.empty() || lines[line - 1].text.find(value.key) == std::string_view::npos)
      continue;
    value.line = static_cast<uint32_t>(line);
    break;
  }
  for (Value& item : value.items) point_at_keys(item, lines);
}

// A list, or one thing by itself.
std::span<const Value> entries_of(const Value& value) {
  return value.kind == Value::Kind::list ? std::span(value.items) : std::span(&value, 1);
}

Result<std::set<std::string>> presets_in(const Value& list) {
  Words known;
  for (const Preset& preset : kPresets) {
    if (known.empty() || known.back() != preset.name) known.push_back(preset.name);
  }
  if (!list) return std::set<std::string>(known.begin(), known.end());
  if (list.kind == Value::Kind::map)
    return fault(list.line, "presets are a list, as in [dcgm, sonic]");
  std::set<std::string> chosen;
  for (const Value& entry : entries_of(list)) {
    for (const std::string_view name : split(entry.text, ',')) {
      TRY(choose(entry, lower_case(name), known));
      chosen.insert(lower_case(name));
    }
  }
  return chosen;
}

}  // namespace

Result<Sources> sources_with(std::string_view name_map) {
  const std::string text = cabling::plain_text(name_map);
  Value documents = TRY(cabling::parse_yaml(text));
  point_at_keys(documents, cabling::lines_of(text));
  std::erase_if(documents.items, [](const Value& document) { return !document; });
  if (documents.items.size() > 1) return fault(documents.items[1].line, "a second document begins");
  const Value top = documents.items.empty() ? Value() : documents.items[0];
  TRY(check_map(top, {"series", "presets"}));
  Words signals;
  for (const Open& open : kOpen) signals.push_back(open.signal);
  TRY(check_map(top["series"], signals));

  Sources sources = own_sources();
  for (const Value& given : top["series"].items) {
    for (const Value& entry : entries_of(given)) {
      sources.push_back(TRY(read_source(lower_case(given.key), entry)));
    }
  }
  const std::set<std::string> presets = TRY(presets_in(top["presets"]));
  for (const Preset& preset : kPresets) {
    if (presets.contains(std::string(preset.name)) && !top["series"][preset.signal]) {
      sources.push_back(source_of(preset));
    }
  }
  return sources;
}

}  // namespace fabricscope::diagnose::why
