#include "collectors/flows/wire.hpp"

#include <algorithm>

#include "inventory/ports.hpp"

namespace fabricscope::flows {
namespace {

struct Files {
  const char* bytes;
  const char* packets;
  uint64_t unit;
};

constexpr Files kFiles[] = {
    {"counters/port_xmit_data", "counters/port_xmit_packets", 4},
    {"hw_counters/tx_bytes", "hw_counters/tx_pkts", 1},  // efa, bnxt_re
};

constexpr uint64_t kRoceHeaders = 14 + 20 + 8 + 12 + 4 + 4;  // Ethernet, IP, UDP, BTH, ICRC, FCS
constexpr uint64_t kInfinibandHeaders = 8 + 12 + 4;          // LRH, BTH, ICRC

Result<std::optional<Transmitted>> read_transmitted(const Device& device) {
  const auto ports = TRY(sys::Directory::open(device.path + "/ports"));
  std::optional<Transmitted> total;
  for (const std::string& number : TRY(port_numbers_of(device))) {
    const auto port = TRY(ports.folder(number));
    for (const Files& files : kFiles) {
      const auto count = port.count(files.bytes);
      if (!count && count.error().code == ENOENT) continue;
      if (TRY(count) == UINT32_MAX) return {std::nullopt};  // an old counter that has saturated
      const bool is_roce = port.text("link_layer").value_or("") == "Ethernet";
      if (!total) total.emplace();
      total->bytes += *count * files.unit;
      total->header_bytes +=
          port.count(files.packets).value_or(0) * (is_roce ? kRoceHeaders : kInfinibandHeaders);
      break;
    }
  }
  return total;
}

}  // namespace

bool is_in_use(const Device& device, const std::set<std::string>& with_flows) {
  return !device.is_virtual() || device.tenant || with_flows.contains(device.name);
}

std::map<std::string, std::optional<Transmitted>> Meters::read(const std::vector<Device>& devices,
                                                               Batch& batch) {
  // One thread reads them all, unless a device hangs and has to be told from the others.
  using Reading = Result<std::optional<Transmitted>>;
  const auto all = together_.run("all devices", [devices]() -> Result<std::vector<Reading>> {
    std::vector<Reading> each;
    std::ranges::transform(devices, std::back_inserter(each), read_transmitted);
    return each;
  });
  std::map<std::string, std::optional<Transmitted>> readings;
  for (size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    const Reading reading =
        all ? (*all)[i] : apart_.run(device.name, [device] { return read_transmitted(device); });
    readings[device.name] = reading.value_or(std::nullopt);
    if (!reading) batch.report(reading.error().within("port counters"));
  }
  return readings;
}

double Wire::reconcile(const std::optional<Transmitted>& reading, Posted posted) {
  const std::optional<Transmitted> before = std::exchange(last_, reading);
  if (!before || !reading || reading->bytes < before->bytes ||
      reading->header_bytes < before->header_bytes) {
    return 1;
  }
  const double payload = static_cast<double>(reading->bytes - before->bytes) -
                         static_cast<double>(reading->header_bytes - before->header_bytes);
  const double unexplained = std::max(payload, 0.0) - ahead_ - posted.bytes;
  // What a port did not send was not posted, but what it did send may be anybody's.
  const double belief = posted.held_up > 0 ? std::clamp(unexplained / posted.held_up, 0.0, 1.0) : 1;

  // A post comes before its packets, and an estimate errs both ways, so a surplus is carried on.
  // It fades, since traffic between two queue pairs of one adapter never reaches a port.
  const double rest = unexplained - belief * posted.held_up;
  unattributed_ += std::max(rest, 0.0);
  ahead_ = std::min(std::max(-rest, 0.0), posted.bytes + ahead_ / 2);
  return belief;
}

}  // namespace fabricscope::flows
