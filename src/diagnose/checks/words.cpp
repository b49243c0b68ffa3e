#include "diagnose/checks/words.hpp"

#include <fmt/core.h>

namespace fabricscope::diagnose {
namespace {

struct Traffic {
  std::string_view received;
  std::string_view sent;
  bool is_bytes;
};

// The first that a place has.
constexpr Traffic kTraffic[] = {
    {"fabric_rdma_receive_bytes_total", "fabric_rdma_transmit_bytes_total", true},
    {"fabric_rdma_receive_packets_total", "fabric_rdma_transmit_packets_total", false},
    {"fabric_link_receive_bytes_total", "fabric_link_transmit_bytes_total", true},
};

std::string grouped(std::string digits) {
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

// All 64 bits, so that it can be found in the file that it came from.
std::string value_text(const Value& value) {
  const uint64_t* whole = std::get_if<uint64_t>(&value.number);
  return whole != nullptr ? std::to_string(*whole) : fmt::format("{:.0f}", value.real());
}

// A neighbour that a fault has just silenced is still the one to name.
const Observation* latest(const LinkView& link, std::string_view metric) {
  if (const Observation* now = link.find(metric)) return now;
  return link.ended(metric).empty() ? nullptr : link.ended(metric).front();
}

}  // namespace

std::string name_of(const Place& place) {
  if (place.device.empty()) return place.netdev;
  return place.device + (place.port.empty() ? "" : "/" + place.port) +
         (place.netdev.empty() ? "" : " (" + place.netdev + ")");
}

std::string count_text(double count) {
  return grouped(fmt::format("{:.0f}", count));
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} PB", bytes);
}

std::string speed_text(double bytes_per_second) {
  return fmt::format("{:g} Gb/s", bytes_per_second * 8 / 1e9);
}

std::string duration_text(Duration duration) {
  return duration < 10s ? fmt::format("{:.2g} s", seconds(duration))
                        : fmt::format("{:.0f} s", seconds(duration));
}

std::string percent_text(double share) {
  return share < 0.1 ? fmt::format("{:.2g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

std::string rise_text(std::string_view noun, const Observation& counter) {
  if (counter.resets > 0) {
    return fmt::format("{} rose by {} in {}, across a reset", noun, count_text(counter.rise),
                       duration_text(counter.span));
  }
  return fmt::format("{} rose from {} to {} in {}", noun, value_text(counter.first),
                     value_text(counter.last), duration_text(counter.span));
}

std::string traffic_text(const Readings& place) {
  for (const auto& [received, sent, is_bytes] : kTraffic) {
    const auto in = place.rise(received);
    const auto out = place.rise(sent);
    if (!in && !out) continue;
    const double sum = in.value_or(0) + out.value_or(0);
    if (sum == 0) return ", with no traffic";
    return ", over " + (is_bytes ? bytes_text(sum) : count_text(sum) + " packets");
  }
  return "";
}

void fill(Cable& cable, const Cable& from) {
  if (cable.switch_name.empty() && cable.switch_port.empty()) {
    cable.switch_name = from.switch_name;
    cable.switch_port = from.switch_port;
  }
  if (cable.module_serial.empty()) cable.module_serial = from.module_serial;
  if (cable.label.empty()) cable.label = from.label;
}

Cable cable_of(const LinkView& link) {
  Cable cable;
  const Observation* neighbor = link.find("fabric_neighbor_info", "kind", "switch");
  if (neighbor == nullptr) neighbor = latest(link, "fabric_neighbor_info");
  if (neighbor != nullptr) {
    cable.switch_name = neighbor->label("switch");
    cable.switch_port = neighbor->label("switch_port");
  }
  if (const Observation* module = latest(link, "fabric_optics_info")) {
    cable.module_serial = module->label("serial");
  }
  return cable;
}

}  // namespace fabricscope::diagnose
