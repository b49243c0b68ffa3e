#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/status_view.hpp"
#include "cli/table.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::LinkStatus;
using diagnose::NeighborStatus;
using diagnose::PortStatus;

constexpr size_t kMostProblemsShown = 8;

Cell count_of_trouble(std::optional<double> rate, Tone tone) {
  return {amount(rate), rate > 0 ? tone : Tone::plain};
}

Cell state_of(const PortStatus& port) {
  if (port.state == "active") return {port.state, Tone::good};
  if (port.state.empty() || port.physical_state.empty()) return {port.state, Tone::bad};
  return {fmt::format("{} ({})", port.state, port.physical_state), Tone::bad};
}

std::string port_table(const std::vector<PortStatus>& ports, bool colour) {
  Table table({"PORT", "NETDEV", "LINK", "STATE", ">SPEED", ">TX b/s", ">RX b/s", ">TX pkt/s",
               ">RX pkt/s", ">CNP/s", ">ERR/s"});
  for (const PortStatus& port : ports) {
    table.add({port.device + "/" + port.port, port.netdev, port.link_layer, state_of(port),
               amount(port.speed_bytes_per_second, 8), amount(port.transmit_bytes_per_second, 8),
               amount(port.receive_bytes_per_second, 8), amount(port.transmit_packets_per_second),
               amount(port.receive_packets_per_second),
               count_of_trouble(port.cnps_per_second, Tone::warning),
               count_of_trouble(port.errors_per_second, Tone::bad)});
  }
  return table.render(colour);
}

// RS(544,514) is specified to cope with 2.4e-4; a healthy link stays under 1e-5.
Cell error_rate(std::optional<double> ratio) {
  if (!ratio) return "";
  const Tone tone = *ratio >= 2.4e-4 ? Tone::bad : *ratio >= 1e-5 ? Tone::warning : Tone::plain;
  return {*ratio == 0 ? "0" : fmt::format("{:.1e}", *ratio), tone};
}

Cell margin(std::optional<double> decibels) {
  if (!decibels) return "";
  const Tone tone = *decibels <= 0 ? Tone::bad : *decibels < 1 ? Tone::warning : Tone::plain;
  return {fmt::format("{:.1f} dB", *decibels), tone};
}

std::string link_table(const std::vector<LinkStatus>& links, bool colour) {
  Table table({"PORT", "NETDEV", "CARRIER", ">SPEED", "FEC", ">BER", "MODULE", "SERIAL", ">TEMP",
               ">RX MARGIN", ">TX MARGIN"});
  for (const LinkStatus& link : links) {
    const std::string reason = link.down_reason.empty() ? "" : " (" + link.down_reason + ")";
    table.add({link.device.empty() ? "" : link.device + "/" + link.port,
               link.netdev,
               {link.state + reason, link.state == "up" ? Tone::good : Tone::bad},
               amount(link.speed_bytes_per_second, 8),
               link.fec,
               error_rate(link.pre_fec_ber),
               std::string(trim(link.vendor + " " + link.part_number)),
               link.serial,
               link.temperature_celsius ? fmt::format("{:.0f} C", *link.temperature_celsius) : "",
               margin(link.receive_margin_db),
               margin(link.transmit_margin_db)});
  }
  return table.render(colour);
}

std::string whole(std::optional<double> number) {
  return number ? fmt::format("{:.0f}", *number) : "";
}

std::string age(std::optional<double> seconds) {
  if (!seconds) return "";
  for (const auto& [unit, letter] : {std::pair(86400, 'd'), {3600, 'h'}, {60, 'm'}}) {
    if (*seconds >= 2 * unit) return whole(std::floor(*seconds / unit)) + letter;
  }
  return whole(seconds) + 's';
}

Cell far_end(const NeighborStatus& neighbor) {
  if (neighbor.silent_cause.empty()) {
    return neighbor.name + (neighbor.kind == "host" ? " (host)" : "");
  }
  return {fmt::format("none ({})", neighbor.silent_cause), Tone::warning};
}

std::string neighbor_table(const std::vector<NeighborStatus>& neighbors, bool colour) {
  Table table(
      {"PORT", "NETDEV", "NETWORK", "NEIGHBOUR", "ITS PORT", ">VLAN", ">MTU", "PFC", ">AGE"});
  for (const NeighborStatus& neighbor : neighbors) {
    const auto& lossless = neighbor.pfc_priorities;
    const std::string pfc = !lossless           ? ""
                            : lossless->empty() ? "off"
                                                : fmt::format("{}", fmt::join(*lossless, ","));
    table.add({neighbor.device.empty() ? "" : neighbor.device + "/" + neighbor.port,
               neighbor.netdev, neighbor.network, far_end(neighbor), neighbor.far_port,
               whole(neighbor.vlan_id), whole(neighbor.mtu_bytes), pfc, age(neighbor.age_seconds)});
  }
  const bool is_waiting =
      std::ranges::count(neighbors, "waiting", &NeighborStatus::silent_cause) > 0;
  return table.render(colour) +
         (is_waiting ? "A switch sends LLDP about every 30 s; --watch waits for that.\n" : "");
}

std::string gpu_table(const std::vector<diagnose::GpuStatus>& gpus, bool colour) {
  const auto list = [](const std::vector<std::string>& all) {
    return fmt::to_string(fmt::join(all, ","));
  };
  const auto with_unit = [](std::optional<double> value, double scale, std::string_view unit) {
    return value ? fmt::format("{:.0f}{}", *value * scale, unit) : "";
  };
  Table table({"GPU", "MODEL", "STATE", ">TEMP", ">POWER", ">CLOCK", ">BUSY", "HELD BY", ">NVLINKS",
               "DOWN", "XIDS", "ADAPTER", "OWNER"});
  for (const diagnose::GpuStatus& gpu : gpus) {
    table.add({gpu.index,
               gpu.model,
               gpu.is_up ? Cell("up", Tone::good) : Cell("lost", Tone::bad),
               with_unit(gpu.temperature_celsius, 1, " C"),
               with_unit(gpu.power_watts, 1, " W"),
               with_unit(gpu.sm_clock_hertz, 1e-6, " MHz"),
               with_unit(gpu.utilization_ratio, 100, "%"),
               list(gpu.throttled),
               whole(gpu.active_nvlinks),
               {list(gpu.nvlinks_down), Tone::bad},
               {list(gpu.xids), Tone::warning},
               list(gpu.adapters),
               list(gpu.owners)});
  }
  return table.render(colour);
}

std::string saturation_table(const std::vector<PortStatus>& ports, bool colour) {
  Table table({"PORT", "STUCK AT THEIR MAXIMUM, SO BLIND TO NEW ERRORS"});
  for (const PortStatus& port : ports) {
    if (port.saturated_counters.empty()) continue;
    table.add({port.device + "/" + port.port,
               {fmt::format("{}", fmt::join(port.saturated_counters, ", ")), Tone::warning}});
  }
  return table.render(colour);
}

Tone tone_of(State state) {
  if (state == State::up) return Tone::good;
  return state == State::failed || state == State::stuck ? Tone::bad : Tone::faint;
}

// One row for all of a collector's sources that are in the same state.
std::string collector_table(const Snapshot& snapshot, bool colour) {
  Table table({"COLLECTOR", "STATE", "SOURCES"});
  std::map<std::pair<std::string, State>, std::vector<std::string_view>> rows;
  for (const SourceState& source : snapshot.sources) {
    rows[{source.collector, source.state}].push_back(source.source);
  }
  for (const auto& [row, sources] : rows) {
    const auto& [collector, state] = row;
    table.add({collector,
               {std::string(name_of(state)), tone_of(state)},
               fmt::format("{}", fmt::join(sources, " "))});
  }
  return table.render(colour);
}

std::string reasons(const Snapshot& snapshot) {
  std::string text;
  for (const SourceState& source : snapshot.sources) {
    const auto add = [&](std::string_view line) { text += printable(source.about(line)) + "\n"; };
    if (source.reason) add(source.reason->message);
    if (!source.batch) continue;
    const auto shown = source.batch->problems().first(
        std::min(source.batch->problems().size(), kMostProblemsShown));
    for (const Error& problem : shown) add(problem.message);
    size_t all = 0;
    for (const Cause cause : kCauses) all += source.batch->problem_count(cause);
    if (all > shown.size()) add(fmt::format("and {} more; see --json", all - shown.size()));
  }
  return text;
}

}  // namespace

std::string status_tables(const diagnose::Status& status, const Snapshot& snapshot, bool colour) {
  std::string text = status.ports.empty()
                         ? fmt::format("No RDMA port to show on {}.\n", printable(snapshot.node))
                         : port_table(status.ports, colour);
  for (const std::string& part :
       {link_table(status.links, colour), neighbor_table(status.neighbors, colour),
        gpu_table(status.gpus, colour), saturation_table(status.ports, colour),
        collector_table(snapshot, colour), reasons(snapshot)}) {
    if (!part.empty()) text += "\n" + part;
  }
  return text;
}

}  // namespace fabricscope::cli
