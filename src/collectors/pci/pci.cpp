#include "collectors/pci/pci.hpp"

#include <algorithm>
#include <map>

#include "collectors/functions.hpp"
#include "collectors/pci/metrics.hpp"
#include "collectors/pci/names.hpp"
#include "collectors/pci/path.hpp"
#include "collectors/pci/platform.hpp"
#include "collectors/pci/sensors.hpp"
#include "collectors/surveyed.hpp"
#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::pci {
namespace {

constexpr std::string_view kSeverities[] = {"correctable", "nonfatal", "fatal"};
constexpr Duration kThresholdInterval = 1h;
constexpr Duration kAcsInterval = 1min;
constexpr Duration kPlatformInterval = 1h;  // it looks at every PCI function

// What stays for as long as no link trains anew.
struct Fitting {
  std::string vendor;
  std::string device;
  std::optional<uint64_t> numa_node;
  std::vector<Link> links;  // none where they cannot be read

  bool operator==(const Fitting&) const = default;
};

Fitting read_fitting(const Device& device, const sys::Directory& function,
                     const std::vector<std::string>& folders, Batch& batch) {
  auto links = read_links(folders);
  if (!links) batch.report(links.error().within(device.name));
  // A node of -1, for none, is no count.
  return {function.text("vendor").value_or(""), function.text("device").value_or(""),
          function.count("numa_node").optional(), std::move(links).value_or({})};
}

void add_identity(const Device& device, const Fitting& fitting,
                  const std::vector<std::string>& folders, Batch& batch) {
  batch.add(metric("fabric_pci_info"),
            {device.name, device.pci_address, fitting.vendor, fitting.device,
             folders.size() > 1 ? address_of(folders.back()) : ""},
            1);
  batch.add(metric("fabric_pci_numa_node"), {device.name}, fitting.numa_node);
}

void add_links(const Device& device, const std::vector<Link>& links, Batch& batch) {
  const Batch::Labels labels = {device.name};
  const Link& own = links.front();
  batch.add(metric("fabric_pci_link_lanes"), labels, own.trained.lanes);
  batch.add(metric("fabric_pci_link_max_lanes"), labels, own.lower_max.lanes);
  batch.add(metric("fabric_pci_slot_max_lanes"), labels, own.upper_max.lanes);
  batch.add(metric("fabric_pci_link_speed_transfers_per_second"), labels,
            own.trained.transfers_per_second);
  batch.add(metric("fabric_pci_link_max_speed_transfers_per_second"), labels,
            own.lower_max.transfers_per_second);
  batch.add(metric("fabric_pci_slot_max_speed_transfers_per_second"), labels,
            own.upper_max.transfers_per_second);

  const auto now = [](const Link& link) { return link.trained.bytes_per_second(); };
  const auto at_best = [](const Link& link) { return link.best().bytes_per_second(); };
  const Link& narrowest = *std::ranges::min_element(links, {}, now);
  batch.add(metric("fabric_pci_path_bandwidth_bytes_per_second"), labels, now(narrowest));
  // An empty optional is the least, so one unknown link leaves the path's best unknown.
  batch.add(metric("fabric_pci_path_max_bandwidth_bytes_per_second"), labels,
            at_best(*std::ranges::min_element(links, {}, at_best)));
  if (!narrowest.bridge.empty()) {
    batch.add(metric("fabric_pci_path_narrowest_info"), {device.name, narrowest.bridge}, 1);
  }
}

// An aer_dev_* file: a line of "NAME COUNT" for each cause, then one for TOTAL_ERR_*.
struct AerCounts {
  uint64_t total = 0;
  std::map<std::string, uint64_t> causes;  // those seen
};

Result<AerCounts> read_aer(const sys::Directory& function, std::string_view severity) {
  const std::string file = fmt::format("aer_dev_{}", severity);
  const std::string text = TRY(function.text(file));
  AerCounts counts;
  for (const std::string_view line : split(text, '\n')) {
    const size_t space = line.rfind(' ');
    const auto count = parse_count(line.substr(space + 1));
    if (space == std::string_view::npos || !count) break;
    if (line.starts_with("TOTAL_")) {
      counts.total = *count;
      return counts;
    }
    const std::string_view cause = line.substr(0, space);
    if (!is_plain_name(cause)) break;
    if (*count > 0 && !counts.causes.emplace(cause, *count).second) break;
  }
  return failure(Cause::malformed, "{}: is not a list of counts that ends in a total", file);
}

Result<void> add_errors(const Device& device, const sys::Directory& function, Batch& batch) {
  for (const std::string_view severity : kSeverities) {
    const auto counts = read_aer(function, severity);
    if (!counts && counts.error().code == ENOENT) {
      return failure(Cause::unsupported, "the kernel keeps no AER counts for it");
    }
    batch.add(metric("fabric_pci_aer_errors_total"), {device.name, severity}, TRY(counts).total);
    for (const auto& [cause, count] : counts->causes) {
      batch.add(metric("fabric_pci_aer_causes_total"), {device.name, severity, cause}, count);
    }
  }
  return {};
}

Result<void> add_slot_errors(const Device& device, const std::string& slot, Batch& batch) {
  const auto bridge = TRY(sys::Directory::open(slot));
  for (const std::string_view severity : kSeverities) {
    auto counts = read_aer(bridge, severity);
    if (!counts && counts.error().code == ENOENT) break;
    batch.add(metric("fabric_pci_slot_aer_errors_total"), {device.name, severity},
              TRY(std::move(counts).within(address_of(slot))).total);
  }
  return {};
}

// The ports of one card are functions in one slot.
bool is_first_in_slot(const Device& device, const std::string& slot, const Inventory& inventory) {
  return &device == &*std::ranges::find_if(inventory.devices, [&](const Device& other) {
    return !other.is_virtual() && other.pci_path == slot + "/" + other.pci_address;
  });
}

class Reader {
 public:
  Result<void> collect(const Context& context, const Device& device, Batch& batch) {
    const auto function = TRY(sys::Directory::open(device.pci_path));
    const std::vector<std::string> folders = folders_to_root(device.pci_path);
    const auto check = [&](const auto& result) {
      if (!result) batch.report(result.error().within(device.name));
    };

    const bool has_news = std::exchange(sensor_failed_, false) ||
                          !std::ranges::all_of(fitting_.last().links, is_unchanged);
    const Fitting& fitting = fitting_.get(context, batch, has_news, [&] {
      check(find_sensors(function, sensors_));
      return read_fitting(device, function, folders, batch);
    });
    add_identity(device, fitting, folders, batch);
    if (!fitting.links.empty()) {
      add_links(device, fitting.links, batch);
      add_platform(context, device, folders, batch);
    }
    check(add_errors(device, function, batch));
    if (folders.size() > 1 && is_first_in_slot(device, folders[1], context.inventory)) {
      check(add_slot_errors(device, folders[1], batch));
    }
    add_temperatures(context, device, function, batch);
    return {};
  }

 private:
  void add_platform(const Context& context, const Device& device,
                    const std::vector<std::string>& folders, Batch& batch) {
    const Instant now = context.clock.now();
    for (const Acs& acs : *acs_.get(now, kAcsInterval, [&] { return read_acs(folders); })) {
      batch.add(metric("fabric_pci_acs_info"), {device.name, acs.bridge, acs.state}, 1);
    }
    const Platform& platform = *platform_.get(
        now, kPlatformInterval, [&] { return read_platform(context.inventory.sysfs, folders); });
    batch.add(metric("fabric_pci_platform_info"),
              {device.name, platform.machine, platform.iommu, platform.nearest_gpu}, 1);
    batch.add(metric("fabric_pci_platform_numa_nodes"), {device.name}, platform.numa_nodes);
  }

  void add_temperatures(const Context& context, const Device& device,
                        const sys::Directory& function, Batch& batch) {
    const Instant now = context.clock.now();
    for (Sensor& sensor : sensors_) {
      const auto& celsius =
          sensor.celsius.get(now, context.settings.get(kTemperatureInterval),
                             [&] { return read_celsius(function, sensor.stem + "_input"); });
      if (!celsius) {
        batch.report(celsius.error().within(device.name));
        sensor_failed_ = true;  // a driver that was reloaded has its sensors elsewhere
        continue;
      }
      const auto& critical = sensor.critical_celsius.get(
          now, kThresholdInterval, [&] { return read_celsius(function, sensor.stem + "_crit"); });
      const Batch::Labels labels = {device.name, sensor.name};
      batch.add(metric("fabric_pci_temperature_celsius"), labels, *celsius);
      // A threshold of 0 is one that firmware has not set.
      if (critical && *critical > 0) {
        batch.add(metric("fabric_pci_temperature_critical_celsius"), labels, *critical);
      }
    }
  }

  Surveyed<Fitting> fitting_;
  bool sensor_failed_ = false;
  std::vector<Sensor> sensors_;
  Paced<std::vector<Acs>> acs_;
  Paced<Platform> platform_;
};

constexpr const Option* kOptions[] = {&kTemperatureInterval};

}  // namespace

const CollectorType kType{
    .name = "pci",
    .summary = "The PCIe link and the path above it, AER errors, NUMA node and temperature",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = source_per_function<Reader>,
};

}  // namespace fabricscope::pci
