#include "diagnose/gpus.hpp"

#include <set>

#include "diagnose/natural_order.hpp"
#include "diagnose/status.hpp"
#include "owners/owner.hpp"

namespace fabricscope::diagnose {

std::vector<std::string> GpuView::labels(std::string_view metric,
                                         std::string_view label_name) const {
  std::vector<std::string> values;
  for (const Observation* one : all(metric)) values.emplace_back(one->label(label_name));
  return values;
}

std::vector<std::string> GpuView::owners(bool lately) const {
  constexpr std::string_view kMetric = "fabric_gpu_owner_info";
  std::set<std::string, NaturalOrder> names;
  for (const List list : {all(kMetric), lately ? ended(kMetric) : List()}) {
    for (const Observation* one : list) {
      const owners::Owner owner{.namespace_ = label_of(*one, "namespace"),
                                .pod = label_of(*one, "pod"),
                                .slurm_job = label_of(*one, "slurm_job"),
                                .unit = label_of(*one, "unit"),
                                .command = label_of(*one, "command")};
      names.insert(owner.brief());
    }
  }
  return {names.begin(), names.end()};
}

std::vector<GpuView> gpus_of(std::span<const Observation> all) {
  ByName<GpuView> gpus;
  for (const Observation& seen : all) {
    if (!seen.name.starts_with("fabric_gpu_") || seen.label("gpu").empty()) continue;
    const std::string index(seen.label("gpu"));
    gpus[index].index = index;
    gpus[index].add(seen);
  }
  std::erase_if(gpus, [](const auto& gpu) { return !gpu.second.level("fabric_gpu_up"); });
  return values_of(std::move(gpus));
}

std::vector<GpuStatus> gpu_statuses(std::span<const Observation> all) {
  std::vector<GpuStatus> statuses;
  for (const GpuView& gpu : gpus_of(all)) {
    const auto level = [&](std::string_view metric, std::string_view label,
                           std::string_view value) {
      const Observation* found = gpu.find(metric, label, value);
      return found != nullptr ? std::optional(found->last.real()) : std::nullopt;
    };
    statuses.push_back({
        .index = gpu.index,
        .uuid = std::string(gpu.info("UUID")),
        .pci_bus_id = std::string(gpu.info("pci_bus_id")),
        .model = std::string(gpu.info("modelName")),
        .is_up = gpu.level("fabric_gpu_up") == 1,
        .temperature_celsius = level("fabric_gpu_temperature_celsius", "sensor", "gpu"),
        .power_watts = gpu.level("fabric_gpu_power_watts"),
        .sm_clock_hertz = level("fabric_gpu_clock_hertz", "clock", "sm"),
        .utilization_ratio = gpu.level("fabric_gpu_utilization_ratio"),
        .active_nvlinks = level("fabric_gpu_nvlinks", "state", "active"),
        .nvlinks_down = gpu.labels("fabric_gpu_nvlink_down", "link"),
        .throttled = gpu.labels("fabric_gpu_throttled", "reason"),
        .xids = gpu.labels("fabric_gpu_xid_events_total", "xid"),
        .adapters = gpu.labels("fabric_gpu_adapter_info", "device"),
        .owners = gpu.owners(false),
    });
  }
  return statuses;
}

}  // namespace fabricscope::diagnose
